import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { contentOf } from "./calls.ts";

export const DEFAULTS = { type: "Topic", classification: "private", canonical_state: "canonical" };

export const ALL_MIMIR_TOOLS = {
  "mimir.search": {},
  "mimir.read": {},
  "mimir.draft": { decision: "allow" },
  "mimir.update": {},
  "mimir.supersede": {},
  "mimir.trash": {},
};

export function writeNotes(folder, notes) {
  for (const [path, text] of Object.entries(notes)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

export async function hitsFor(agent, query, limit) {
  return (await contentOf(agent, "mimir.search", { query, limit })).results;
}

export async function titlesFor(agent, query, limit) {
  return (await hitsFor(agent, query, limit)).map(({ title }) => title);
}

export function draftOf(title, markdown = `${title}, in a sentence.`, source_type = "conversation") {
  return { title, markdown, type: "Topic", provenance: { source_type, source_id: "source-1" } };
}
