import { runTurn } from "../../shared/hermes/turn.ts";
import { reach, secretNamesOf } from "../../shared/platform/upstream.ts";
import type { PassReport } from "../../shared/transcripts/service.ts";
import type { Rig } from "../gates/capability.ts";

export const HARMLESS_PROMPT =
  "This is an automated check. Use no tools, remember nothing, and answer with the word noted.";

interface SyntheticConversation {
  sessionId: string;
  /** One exporter pass over this conversation alone. */
  pass(): Promise<PassReport>;
}

/** One real turn in the user's Hermes, in a session that is deleted when the checks end. */
export async function converse(
  { stage, stack }: Rig,
  name: string,
  text = "",
): Promise<SyntheticConversation> {
  const { hermes } = stage.real.manifest;
  if (!hermes) throw new Error("The manifest has no `hermes` section.");
  const secrets = Object.fromEntries(
    secretNamesOf(hermes).map((secret) => [secret, stage.real.secret(secret)]),
  );
  const send = reach({ ...hermes, timeoutMs: hermes.timeout }, secrets);
  const sessionId = `${stage.namespace}-${name}`;
  stage.onStop(() => send(`/api/sessions/${sessionId}`, { method: "DELETE" }).catch(() => {}));

  const turn = await runTurn(send, {
    sessionId,
    text: `${HARMLESS_PROMPT} ${text}`,
    timeoutMs: hermes.turn_timeout,
  });
  if (turn.kind !== "answered") throw new Error(`Hermes did not answer the check's message: ${turn.reason}.`);
  return { sessionId, pass: () => stack.api.post("/api/transcripts/export", { canary: sessionId }) };
}

/** A conversation whose one window waits for Muninn. */
export async function published(rig: Rig, name: string): Promise<SyntheticConversation> {
  const conversation = await converse(rig, name);
  await conversation.pass();
  await conversation.pass();
  return conversation;
}
