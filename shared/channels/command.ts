import { SHORT_ID_ALPHABET, SHORT_ID_LENGTH } from "../calls/short-id.ts";

export type OwnerCommand =
  | { verb: "approve" | "deny"; shortId: string }
  | { verb: "pending" | "status" | "pause" | "resume" }
  /** It may have been meant as a decision. It decides nothing, and is kept from Hermes like any command. */
  | { verb: "unclear" };

const SHORT_ID = `[${SHORT_ID_ALPHABET}]{${SHORT_ID_LENGTH}}`;

const CONTROL = /^\/ ?(pending|status|pause|resume)\b/i;
const DECISION = /^\/ ?(approve|deny)/i;
/** One word, in the quotes or brackets and with the full stop that keyboards add. A question mark is doubt. */
const ONE_ID = new RegExp(`^(?:[ :#<("'\`‘“]+([a-z0-9]{1,16})|(${SHORT_ID}))[ >)"'\`’”.,!。]*$`, "i");
const MENTION = new RegExp(`(?<![\\w/.])/(approve|deny) ${SHORT_ID}\\b`, "i");

/** Undoes what phones do to typing: wide letters, odd spaces and invisible marks. */
export function asTyped(text: string): string {
  return text
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** The owner's command, if the message is one. */
export function parseCommand(message: string): OwnerCommand | undefined {
  const text = asTyped(message);
  const control = CONTROL.exec(text)?.[1]?.toLowerCase();
  if (control) return { verb: control as "pending" | "status" | "pause" | "resume" };

  const [opening, verb] = DECISION.exec(text) ?? [];
  if (!opening || !verb) return MENTION.test(text) ? { verb: "unclear" } : undefined;
  const rest = text.slice(opening.length);
  if (/^[ .!。]*$/.test(rest)) return { verb: "pending" };
  const [, spaced, joined] = ONE_ID.exec(rest) ?? [];
  const shortId = (spaced ?? joined)?.toUpperCase();
  return shortId ? { verb: verb.toLowerCase() as "approve" | "deny", shortId } : { verb: "unclear" };
}

/** The answer to a command from a channel that cannot show who is typing. */
export function useTheConsole(consoleUrl: string): string {
  return `Commands do not work here, so nothing was decided or changed. Use the console: ${consoleUrl}/`;
}
