import type { Span } from "./own-secrets.ts";

export const MASK = "[redacted]";

/** A URL from its `://` on, with slashes that JSON may have escaped. */
const URL_REST = /:\\?\/\\?\/[^\s<>"`、。，；！？（）「」]+/g;
/** A password, unless that is only a port, or a user name as long as a token. */
const USER_INFO = /^:\/\/(?:[^/?#@:[]*:(?!\d{1,5}(?:[/?#,)]|$))[^@]+|[^/?#@]{20,})@/;
const SECRET_PARAMETER =
  /[?&#;](?:[\w-]{0,30}(?:password|passwd)=[^&#]|(?:[\w-]{0,30}(?:token|secret|signature|credential|api[_-]?key)|sig|auth|pass|pwd|jwt)=[^&#]{8}|(?:key|code)=(?=[^&#]{0,200}\d)[\w.~+/]{20})/i;
/** Such as `?token=<your token>` or `?key=$API_KEY`, in instructions. */
const PLACEHOLDER = /=(?:\$\{?\w+\}?|\{\w+\}|YOUR_\w+)(?=[&#]|\W*$)/g;

export type FindSecrets = (text: string) => Promise<Span[]>;

/** Sorted, with those that touch joined into one. */
function merged(spans: Span[]): Span[] {
  const joined: [number, number][] = [];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([start, end]);
  }
  return joined;
}

function masked(text: string, spans: Span[]): string {
  let done = 0;
  let result = "";
  for (const [start, end] of merged(spans)) {
    result += text.slice(done, start) + MASK;
    done = end;
  }
  return result + text.slice(done);
}

function decoded(url: string): string {
  return url
    .replaceAll("\\/", "/")
    .replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

async function hasCredentialUrl(text: string, findSecrets: FindSecrets): Promise<boolean> {
  const urls = [...text.matchAll(URL_REST)].map(([rest]) =>
    rest.replaceAll("\\/", "/").replace(PLACEHOLDER, "="),
  );
  if (urls.length === 0) return false;
  if (urls.some((url) => USER_INFO.test(url) || SECRET_PARAMETER.test(decoded(url)))) return true;
  const spelled = urls.flatMap((url) => [`https${url}`, `https${decoded(url)}`]);
  return (await findSecrets([...new Set(spelled)].join("\n"))).length > 0;
}

/**
 * The text with its secrets and these raw `identifiers` masked. It is undefined if the text holds a URL with
 * credentials, since no rule can say which other part of such a URL grants access.
 */
export async function redact(
  text: string,
  findSecrets: FindSecrets,
  identifiers: string[],
): Promise<string | undefined> {
  if (await hasCredentialUrl(text, findSecrets)) return undefined;
  const clean = masked(text, await findSecrets(text));
  return identifiers.reduce((result, identifier) => result.replaceAll(identifier, MASK), clean);
}
