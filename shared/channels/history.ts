import { sha256 } from "../crypto/hash.ts";
import { MAX_TEXT_LENGTH } from "../hermes/turn.ts";
import { parseCommand } from "./command.ts";

/** One earlier message, as a client that keeps the history itself sends it again. */
export interface Said {
  role: "user" | "assistant";
  text: string;
}

/** Commands and our answers to them hold short ids, which Hermes must not see. */
export function withoutCommands(history: Said[]): Said[] {
  let inCommand = false;
  return history.filter(({ role, text }) => {
    if (role === "user") inCommand = parseCommand(text) !== undefined;
    return !inCommand;
  });
}

export function questionsHash(history: Said[]): string {
  return sha256(JSON.stringify(history.flatMap(({ role, text }) => (role === "user" ? [text.trim()] : []))));
}

/** Where a conversation stands. A client that names no conversation is recognised by this. */
export function bookmark(questions: string, lastAnswer = ""): string {
  return sha256(`${questions}\n${lastAnswer.trim()}`);
}

export function bookmarkOf(history: Said[]): string {
  const last = history.at(-1);
  return bookmark(questionsHash(history), last?.role === "assistant" ? last.text : "");
}

const RECAP_OPENING = "[Earlier messages of this conversation, as the app shows them]\n";
const RECAP_CLOSING = "[The new message]\n";

/** For a conversation that Hermes has not seen: the new text, after as much recent history as fits. */
export function withRecap(history: Said[], text: string): string {
  let room = MAX_TEXT_LENGTH - text.length - RECAP_OPENING.length - RECAP_CLOSING.length;
  const lines: string[] = [];
  for (const said of history.toReversed()) {
    const line = `${said.role}: ${said.text}\n`;
    room -= line.length;
    if (room < 0) break;
    lines.push(line);
  }
  return lines.length === 0 ? text : `${RECAP_OPENING}${lines.reverse().join("")}${RECAP_CLOSING}${text}`;
}
