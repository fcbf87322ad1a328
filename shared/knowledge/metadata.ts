import { distance } from "fastest-levenshtein";
import { parseDocument, stringify } from "yaml";
import { CLASSIFICATIONS, PAGE_TYPES, PageMetadata, type PageType } from "./conventions.ts";
import type { Flaw } from "./page.ts";

const MAX_METADATA_LENGTH = 100_000;
const MAX_QUOTED_LENGTH = 60;

const OWN_KEYS = new Set([...Object.keys(PageMetadata.shape), "title"]);
const LIST_KEYS = new Set(["source_ids", "supersedes", "superseded_by"]);

/** The conventions' other names for the seven types. `*` stands for any other word. */
const KINDS: Record<string, PageType> = {
  person: "Person/Organisation",
  organisation: "Person/Organisation",
  organization: "Person/Organisation",
  "person/organization": "Person/Organisation",
  meeting: "Source",
  mail: "Source",
  email: "Source",
  conversation: "Source",
  capture: "Source",
};

const MENTIONS_CLASSIFICATION = /\b(classification|sensitivity)\b["']?\s*[:=：]|^\W{0,20}classification\b/im;

export interface MetadataRules {
  defaults?: Partial<PageMetadata>;
  /** The owner's own words for the seven types. `*` stands for any other word. */
  types?: Record<string, PageType>;
}

type ReadMetadata =
  | { metadata: PageMetadata; title?: string; otherKeys: string; statesClassification: boolean }
  | { flaw: Flaw }
  | { restricted: true };

function keyOf(entry: string): string {
  const [, written = ""] = /^["']?([\w -]{1,40})["']?[ \t]*:(?=\s|$)/.exec(entry) ?? [];
  const key = written.trim().toLowerCase().replace(/[ -]/g, "_");
  return key === "sensitivity" ? "classification" : key;
}

/** Undefined if the entry is not YAML, and null if it is blank. Numbers stay text. */
function valueIn(key: string, entry: string): unknown {
  try {
    const document = parseDocument(entry, { schema: "failsafe", logLevel: "silent" });
    if (document.errors.length > 0) return undefined;
    const [value] = Object.values(document.toJS());
    if (!value) return null;
    // An unquoted [[wiki link]] is a list in a list, and Obsidian saves some single values as lists.
    if (LIST_KEYS.has(key)) return [value].flat(3);
    return Array.isArray(value) && value.length === 1 ? value[0] : value;
  } catch {
    return undefined;
  }
}

function spelled(value: unknown): string {
  return JSON.stringify(value).toLowerCase().replace(/\s/g, "");
}

function typeNamed(written: unknown, { types = {} }: MetadataRules): unknown {
  const known = [...Object.entries(types), ...Object.entries(KINDS)];
  const own = PAGE_TYPES.find((type) => spelled(type) === spelled(written));
  return own ?? known.find(([name]) => spelled(name) === spelled(written))?.[1] ?? types["*"] ?? written;
}

function flaw(field: string, message: string): { flaw: Flaw } {
  return { flaw: { field, message } };
}

function checked(fields: Record<string, unknown>): PageMetadata | { flaw: Flaw } {
  const { data, error } = PageMetadata.safeParse(fields);
  if (data) return data;
  const [issue] = error.issues;
  const field = String(issue?.path[0]);
  if (fields[field] === undefined) return flaw(field, "it is missing, and has no default");
  const value = JSON.stringify(fields[field]).slice(0, MAX_QUOTED_LENGTH).toWellFormed();
  if (issue?.code !== "invalid_value") return flaw(field, `${value} cannot be read: ${issue?.message}`);
  const hint = field === "type" ? ". Change it, or map it under knowledge.pages.types" : "";
  return flaw(field, `${value} is not one of ${issue.values.join(", ")}${hint}`);
}

/**
 * Reads front matter, or the metadata block of an AFFiNE page. Each entry is parsed by itself, so
 * that another program's keys need not even be YAML.
 */
export function readMetadata(text: string, rules: MetadataRules = {}): ReadMetadata {
  if (text.length > MAX_METADATA_LENGTH)
    return flaw("metadata", `it is over ${MAX_METADATA_LENGTH} characters`);
  const fields: Record<string, unknown> = {};
  const others: string[] = [];
  let firstFlaw: { flaw: Flaw } | undefined;
  for (const entry of text.split(/\n(?=[^\s#\]}-])/)) {
    const key = keyOf(entry);
    const value = OWN_KEYS.has(key) ? valueIn(key, entry) : undefined;
    if (!OWN_KEYS.has(key) || (key === "title" && typeof value !== "string")) others.push(entry);
    else if (key === "classification" && spelled(value ?? "") === '"restricted"') return { restricted: true };
    else if (value === undefined) firstFlaw ??= flaw(key, "this line is not valid YAML");
    else if (key in fields && spelled(fields[key]) !== spelled(value))
      firstFlaw ??= flaw(key, "it is given twice, with different values");
    else if (value !== null || key === "classification") fields[key] = value ?? "";
  }
  if (firstFlaw) return firstFlaw;

  // A default may be less secret than what the owner tried to write, so a near miss never gets one.
  const statesClassification = "classification" in fields;
  const isMisspelled = (entry: string): boolean =>
    ["classification", "sensitivity"].some((key) => distance(keyOf(entry), key) <= 2);
  if (!statesClassification && (MENTIONS_CLASSIFICATION.test(text) || others.some(isMisspelled))) {
    const levels = CLASSIFICATIONS.join(", ");
    return flaw(
      "classification",
      `it cannot be read. Start a line with "classification: " and one of ${levels}`,
    );
  }

  if ("type" in fields) fields.type = typeNamed(fields.type, rules);
  for (const key of ["canonical_state", "review_state"]) {
    if (typeof fields[key] === "string") fields[key] = fields[key].trim().replace(/[ _]/g, "-");
  }
  const metadata = checked({ ...rules.defaults, ...fields });
  if ("flaw" in metadata) return metadata;
  const title = (fields.title as string | undefined)?.trim();
  return { metadata, title, otherKeys: others.join("\n").trim(), statesClassification };
}

/** The reverse of `readMetadata`. Each value is on one line, so that none can pose as a key or a fence. */
export function metadataText(metadata: PageMetadata, title?: string): string {
  const options = { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true } as const;
  return Object.entries({ title, ...PageMetadata.parse(metadata) })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) =>
      typeof value === "string" && /^[ -~]*$/.test(value)
        ? stringify({ [key]: value }, options).trimEnd()
        : `${key}: ${JSON.stringify(value)}`,
    )
    .join("\n");
}
