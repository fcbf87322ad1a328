import { convert } from "html-to-text";
import PostalMime, { type Address, addressParser, type Email } from "postal-mime";
import { imageUrls } from "../channels/images.ts";
import type { Letter } from "../channels/service.ts";
import type { Mailbox } from "../channels/settings.ts";
import { ok, type Refusal, type Result, refuse } from "../errors/result.ts";
import { DAY_MS } from "../platform/time.ts";
import type { Send } from "../platform/upstream.ts";
import { signedHeaders } from "./dkim.ts";
import { withoutQuote } from "./quote.ts";

/** As long as servers retry. An older message could be a copy of one that we have forgotten. */
const MAX_EMAIL_AGE_MS = 5 * DAY_MS;
const MAX_REFERENCES = 20;
const MAX_SIGNATURES = 8;
const MAX_SUBJECT_LENGTH = 200;

/** Without To among them, anyone to whom the owner has written could send that mail on to us. */
const MUST_BE_SIGNED = ["from", "to", "date", "message-id"];
/** A second copy of one of these would be read in place of the signed one. */
const ONLY_ONCE = [
  ...MUST_BE_SIGNED,
  "subject",
  "content-type",
  "content-transfer-encoding",
  "references",
  "in-reply-to",
];

/** Strangers all get the same words, so that a bounce does not say who may write. */
const turnedAway = (reason: string): Refusal =>
  refuse(
    "authentication_failed",
    reason,
    "This address takes mail only from its owner, with a DKIM signature that covers From, To, Date and Message-ID.",
  );
const SHARED = refuse(
  "policy_denied",
  "shared_room",
  "Write to this address alone, with nobody else in To or Cc.",
);
const STALE = refuse("policy_denied", "stale_message", "This message's date is too far from today.");
const AUTOMATIC = refuse("policy_denied", "automatic_message", "Automatic messages are not answered.");
const EMPTY = refuse("validation_failed", "no_message", "The message is empty.");

function addressesIn(list: Address[] = []): string[] {
  return list.flatMap((entry) => entry.group ?? [entry]).map(({ address = "" }) => address.toLowerCase());
}

/** Only printable ASCII, because these go back out in our reply's headers. */
function messageIds(header = ""): string[] {
  return header.match(/<[!-;=?-~]{1,250}>/g) ?? [];
}

/** Gives the headers that the sender's domain vouches for. Any Authentication-Results may be the sender's own work. */
async function authenticate(
  raw: Buffer,
  email: Email,
  { sender }: Mailbox,
  dns: Send,
): Promise<Result<string[]>> {
  const count = (name: string): number => email.headers.filter(({ key }) => key === name).length;
  const from = email.headers.find(({ key }) => key === "from")?.value;
  if (addressesIn(addressParser(from ?? "")).join() !== sender) return turnedAway("unknown_sender");
  if (ONLY_ONCE.some((name) => count(name) > 1) || count("dkim-signature") > MAX_SIGNATURES)
    return turnedAway("ambiguous_headers");
  const signatures = await signedHeaders(raw, sender.slice(sender.lastIndexOf("@") + 1), dns);
  const signed = signatures.find((names) => MUST_BE_SIGNED.every((name) => names.includes(name)));
  return signed ? ok(signed) : turnedAway(signatures.length > 0 ? "headers_unsigned" : "dkim_failed");
}

/** `said` is what the owner typed in the body, which is where a command would be. */
export async function readLetter(
  raw: Buffer,
  mailbox: Mailbox,
  dns: Send,
  nowMs: number,
): Promise<Result<{ letter: Letter; said: string }>> {
  const email = await PostalMime.parse(raw).catch(() => undefined);
  if (!email) return turnedAway("malformed_message");
  const signed = await authenticate(raw, email, mailbox, dns);
  if (!signed.ok) return signed;

  const others = addressesIn([...(email.to ?? []), ...(email.cc ?? [])]).filter(
    (each) => each !== mailbox.address,
  );
  if (others.length > 0 || !addressesIn(email.to).includes(mailbox.address)) return SHARED;
  if (!(Math.abs(nowMs - Date.parse(email.date ?? "")) <= MAX_EMAIL_AGE_MS)) return STALE;
  if (email.headers.some(({ key, value }) => key === "auto-submitted" && value.toLowerCase() !== "no"))
    return AUTOMATIC;
  const [id] = messageIds(email.messageId);
  if (!id) return turnedAway("malformed_message");
  const images = imageUrls(email.attachments.map(({ content }) => Buffer.from(content as ArrayBuffer)));
  if (!images.ok) return images;

  const ifSigned = (name: string, value = ""): string => (signed.value.includes(name) ? value : "");
  const subject = ifSigned("subject", email.subject)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  const thread = [
    ...new Set(
      messageIds(
        `${ifSigned("references", email.references)} ${ifSigned("in-reply-to", email.inReplyTo)} ${id}`,
      ),
    ),
  ];
  const [root = id, ...later] = thread;
  const body = email.text ?? convert(email.html ?? "", { wordwrap: false });
  const said = later.length > 0 ? withoutQuote(body) : body.trim();
  const text = later.length === 0 && subject ? `Subject: ${subject}\n\n${said}`.trim() : said;
  if (text === "" && images.value.length === 0) return EMPTY;
  const letter: Letter = {
    channel: "email",
    key: id,
    conversation: `${mailbox.sender} ${root}`,
    text,
    attachments: images.value.map((dataUrl) => ({ kind: "image", dataUrl })),
    // Never Reply-To, which could name anyone.
    route: {
      channel: "email",
      recipient: mailbox.sender,
      subject: subject.slice(0, MAX_SUBJECT_LENGTH).toWellFormed(),
      references: [root, ...later.slice(1 - MAX_REFERENCES)],
    },
  };
  return ok({ letter, said });
}
