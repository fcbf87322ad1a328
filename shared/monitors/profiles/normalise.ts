import sniffEncoding from "html-encoding-sniffer";
import { MIMEType } from "whatwg-mimetype";
import { logFailure } from "../../errors/log.ts";
import { type Attempt, Unreadable, unreadable } from "../failure.ts";
import type { Profile, Reading } from "../monitor.ts";
import { feedText } from "./feed.ts";
import { htmlText } from "./html.ts";
import { jsonText } from "./json.ts";
import { isJsonPointer } from "./selectors.ts";
import { tidy } from "./tidy.ts";

/** Browsers honour a `<meta charset>` well past the 1,024 bytes that the standard asks for. */
const HEAD_BYTES = 16_384;

/** An event names one of these, and never a type of the source's own wording. The first is the default. */
const MEDIA_TYPES = {
  html: ["text/html", "application/xhtml+xml"],
  feed: [
    "application/xml",
    "text/xml",
    "application/rss+xml",
    "application/atom+xml",
    "application/rdf+xml",
    "application/feed+json",
    "application/json",
  ],
  json: ["application/json"],
  text: [
    "text/plain",
    "text/markdown",
    "text/csv",
    "text/calendar",
    "text/html",
    "text/xml",
    "application/xml",
  ],
} as const satisfies Record<Profile, string[]>;

interface Normalised {
  profile: Profile;
  mediaType: string;
  text: string;
  /** For a feed: one for each entry. */
  fingerprints?: string[];
}

const FEED_ROOT =
  /^\s*(<[?!][^<]*)*<(rss|feed|rdf:RDF)[\s>]|^\s*\{[^[]*"version"\s*:\s*"https?:\\?\/\\?\/jsonfeed\.org/;

/** What a source serves, going by its media type. Feeds are served under any type, so their first tag decides. */
function servedProfile(type: MIMEType | null, bytes: Uint8Array): Profile | undefined {
  const head = new TextDecoder().decode(bytes.subarray(0, HEAD_BYTES));
  if (FEED_ROOT.test(head) || /^(rss\+xml|atom\+xml|feed\+json)$/.test(type?.subtype ?? "")) return "feed";
  if (!type) return /^\s*</.test(head) ? "html" : "text";
  if (type.isHTML() || type.subtype === "xhtml+xml") return "html";
  if (/(^|\+)json$/.test(type.subtype)) return "json";
  return type.type === "text" || type.isXML() ? "text" : undefined;
}

/** Selectors say which profile they are for. */
function namedProfile({ retrieval_profile, select, ignore }: Reading): Profile | undefined {
  if (retrieval_profile !== "auto") return retrieval_profile;
  const [selector] = [...select, ...ignore];
  if (selector === undefined) return undefined;
  return isJsonPointer(selector) ? "json" : "html";
}

function decode(bytes: Uint8Array, profile: Profile, transportLayerEncodingLabel?: string): string {
  const mode = profile === "html" ? { maxPrescanBytes: HEAD_BYTES } : { xml: true };
  const encoding = sniffEncoding(bytes, { ...mode, transportLayerEncodingLabel, defaultEncoding: "UTF-8" });
  return new TextDecoder(encoding).decode(bytes);
}

function textOf(
  source: string,
  profile: Profile,
  reading: Reading,
): Pick<Normalised, "text" | "fingerprints"> {
  if (source.trim() === "") return { text: "" };
  if (profile === "feed") return feedText(source);
  if (profile === "json") return { text: jsonText(source, reading) };
  // Compressed files, images and the like always hold one; text never does.
  if (source.slice(0, 512).includes("\0")) throw new Unreadable("not_text", "The content is not text.");
  return { text: profile === "html" ? htmlText(source, reading) : source };
}

/**
 * Turns what was fetched into the text on which change is judged. `established` is the profile of the last good
 * check: under `auto`, a source that suddenly serves another kind of thing is showing an error page.
 */
export function normalise(
  { bytes, contentType }: { bytes: Uint8Array; contentType: string },
  reading: Reading,
  established?: Profile,
): Attempt<Normalised> {
  const empty = unreadable("empty", "The source gave no readable text.");
  if (bytes.length === 0) return empty;
  const type = MIMEType.parse(contentType);
  const named = namedProfile(reading);
  const profile = named ?? servedProfile(type, bytes);
  if (!profile) return unreadable("not_text", "The source is not HTML, a feed, JSON or text.");
  if (!named && established && profile !== established) {
    const message = `The source used to give ${established} and now gives ${profile}. If that is meant, set \`retrieval_profile\`.`;
    return unreadable("profile_changed", message);
  }

  try {
    const source = decode(bytes, profile, reading.charset ?? type?.parameters.get("charset"));
    const { text: untidy, fingerprints } = textOf(source, profile, reading);
    const text = tidy(untidy);
    if (text === "") return empty;
    const known = MEDIA_TYPES[profile];
    const mediaType = known.find((name) => name === type?.essence) ?? known[0];
    return { ok: true, value: { profile, mediaType, text, fingerprints } };
  } catch (error) {
    if (error instanceof Unreadable) return error.failure;
    logFailure("Normalising a source", error);
    return unreadable("malformed", `The content could not be read as ${profile}.`);
  }
}
