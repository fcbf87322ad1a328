import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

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

/** What a call gave. A refusal is thrown, with its message. */
export async function contentOf(agent, tool, args) {
  const answer = await agent.call(tool, args);
  if (!answer.result) throw new Error(`${answer.code}: ${answer.safe_message}`);
  return answer.result.structuredContent;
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

/** Asks, approves as the owner, and gives the outcome. */
export async function approvedCall(stack, agent, tool, args) {
  const asked = await agent.call(tool, args);
  if (!asked.approval) throw new Error(`${asked.code}: ${asked.safe_message}`);
  await stack.decide(asked, "approve_once");
  return agent.outcome(asked);
}
