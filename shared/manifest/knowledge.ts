import lt from "semver/functions/lt.js";
import valid from "semver/functions/valid.js";
import * as z from "zod";
import { isObject } from "../json/canonical.ts";
import { AFFINE_COMPONENT, MIN_CONNECTOR_VERSION } from "../knowledge/affine/connector.ts";
import { PAGE_TYPES, PageMetadata } from "../knowledge/conventions.ts";
import { MEM0_COMPONENT, MIN_MEM0_VERSION } from "../knowledge/search/mem0.ts";
import { secretNamesOf } from "../platform/upstream.ts";
import {
  Duration,
  type Problem,
  Quoted,
  SecretName,
  type UpstreamEntry,
  upstreamFields,
  word,
} from "./fields.ts";
import type { Manifest } from "./manifest.ts";

/** A back end's `type` is `embedded` unless it is given, in whatever letter case. */
function typed(entry: unknown): unknown {
  return isObject(entry)
    ? {
        ...entry,
        type: String(entry.type ?? "embedded")
          .trim()
          .toLowerCase(),
      }
    : entry;
}

const AffineIdentity = z.strictObject({
  ...upstreamFields,
  secret: SecretName,
  user: Quoted.describe("The email address or id of the AFFiNE user that this connector is signed in as"),
});
export type AffineIdentity = z.output<typeof AffineIdentity>;

const { type, classification, canonical_state, review_state } = PageMetadata.shape;

const Pages = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("embedded").default("embedded"),
    import: z.string().optional().describe("A folder of Markdown, relative to the manifest"),
    exclude: z.array(z.string()).default([]).describe("Folders and files of it to leave out, as globs"),
    defaults: z.strictObject({ type, classification, canonical_state, review_state }).partial().default({}),
    types: z.record(z.string(), word(PAGE_TYPES)).default({}).describe("Your own words for the seven types"),
  }),
  AffineIdentity.extend({ type: z.literal("affine"), workspace: Quoted }),
]);

const Search = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("embedded").default("embedded") }),
  z.strictObject({ type: z.literal("mem0"), ...upstreamFields }),
]);

export const knowledgeFields = {
  knowledge: z
    .strictObject({
      pages: z.preprocess(typed, Pages).prefault({}),
      search: z.preprocess(typed, Search).prefault({}),
      reindex_every: Duration.prefault("1h").describe("How often to look for changes; 0 turns it off"),
      namespace: z.string().regex(/^\w+$/).optional().describe("Set by `pantheon verify` for its own stack"),
    })
    .optional(),
};

export const workloadKnowledgeFields = {
  affine: AffineIdentity.optional().describe("This workload's own AFFiNE connector"),
};

function* toolProblems({ knowledge, workloads }: Manifest): Generator<Problem> {
  const isAffine = knowledge?.pages.type === "affine";
  for (const [name, { tools, affine }] of Object.entries(workloads)) {
    const used = Object.keys(tools).filter((tool) => tool.startsWith("mimir.") && !tools[tool]?.connector);
    for (const tool of knowledge ? [] : used) {
      const message = "this tool needs pages: add `knowledge: { pages: { type: embedded } }`";
      yield { path: ["workloads", name, "tools", tool], message };
    }
    if (isAffine && used.length > 0 && !affine) {
      const message = "it needs its own AFFiNE connector: add `affine: { url, secret, user }`";
      yield { path: ["workloads", name], message };
    }
  }
}

/** One connector process is one AFFiNE user, so whoever shares any part of it shares the identity. */
function* identityProblems({ knowledge, workloads }: Manifest): Generator<Problem> {
  if (knowledge?.pages.type !== "affine") return;
  const partsOf = (entry: UpstreamEntry): string[] => [
    `the connector at ${entry.tunnel ?? ""}${URL.parse(entry.url)?.href.replace("//localhost", "//127.0.0.1").replace(/\/+$/, "")}`,
    ...secretNamesOf({ ...entry, headers: {} }).map((secret) => `the secret ${secret}`),
  ];
  const identityOf = (entry: AffineIdentity): string[] => [
    ...partsOf(entry),
    `the user ${entry.user.toLowerCase()}`,
  ];
  const holders = new Map(identityOf(knowledge.pages).map((part) => [part, "the indexer"]));
  for (const [name, { affine }] of Object.entries(workloads)) {
    for (const part of affine ? identityOf(affine) : []) {
      const holder = holders.get(part);
      if (!holder) holders.set(part, name);
      else
        yield {
          path: ["workloads", name, "affine"],
          message: `${holder} already uses ${part}. Give each its own.`,
        };
    }
  }
  for (const [name, { connectors }] of Object.entries(workloads)) {
    for (const [connector, entry] of Object.entries(connectors)) {
      const part =
        "url" in entry && entry.url && partsOf(entry as UpstreamEntry).find((one) => holders.has(one));
      if (!part) continue;
      const message = `${part} is ${holders.get(part)}'s way to AFFiNE. As a plain connector it would bypass classifications.`;
      yield { path: ["workloads", name, "connectors", connector], message };
    }
  }
}

function* pinProblems({ knowledge, components }: Manifest): Generator<Problem> {
  for (const [isUsed, component, minimum] of [
    [knowledge?.pages.type === "affine", AFFINE_COMPONENT, MIN_CONNECTOR_VERSION],
    [knowledge?.search.type === "mem0", MEM0_COMPONENT, MIN_MEM0_VERSION],
  ] as const) {
    const pin = valid(components[component]?.split("@")[0]);
    if (isUsed && pin && lt(pin, minimum))
      yield { path: ["components", component], message: `Pantheon needs ${minimum} or later.` };
  }
}

export function knowledgeProblems(manifest: Manifest): Problem[] {
  return [...toolProblems(manifest), ...identityProblems(manifest), ...pinProblems(manifest)];
}
