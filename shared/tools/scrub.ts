import { isObject } from "../json/canonical.ts";
import { parseKeepingDigits } from "../json/exact.ts";

/** A shorter value is as likely to be an ordinary word of the result, and is known only in its header. */
const MIN_SECRET_LENGTH = 6;

const MARK = "[secret]";

/** The value, and the parts of it that are a credential by themselves. */
function credentialsIn(value: string): string[] {
  if (value.length < MIN_SECRET_LENGTH) return [`Bearer ${value}`];
  const [, scheme, token] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  const basic = scheme?.toLowerCase() === "basic" ? Buffer.from(token ?? "", "base64").toString() : "";
  const keys = /^(\/|\w+:\/\/)/.test(value)
    ? value.split(/[/?&=]/).filter((part) => /^(?=.*\d)[\w~+%-]{12,}$/.test(part))
    : [];
  return [value, token, basic.slice(basic.indexOf(":") + 1), URL.parse(value)?.password, ...keys].filter(
    (part): part is string => part !== undefined && part.length >= MIN_SECRET_LENGTH,
  );
}

/** The characters that stand for `text` inside any longer Base64, at each of the three alignments. */
function base64Forms(text: string): string[] {
  const bytes = Buffer.from(text);
  return [0, 1, 2].flatMap((shift) =>
    (["base64", "base64url"] as const).map((encoding) =>
      Buffer.concat([Buffer.alloc(shift), bytes])
        .toString(encoding)
        .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
    ),
  );
}

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Finds a connector's secrets in what it sends: as they are, or JSON-, URL-, hex- or Base64-encoded. */
export class Scrubber {
  /** Longest first, so that a whole value goes before its parts. */
  readonly #replacements: [form: string, mark: string][];
  readonly #inJson: string[];

  constructor(secrets: string[]) {
    const marks = new Map<string, string>();
    for (const secret of secrets.flatMap(credentialsIn)) {
      // Base64 of the same length, so that an image or a file around it still decodes.
      for (const form of base64Forms(secret)) marks.set(form, "".padEnd(form.length, "SECRET"));
      const json = escaped(secret);
      const url = encodeURIComponent(secret.toWellFormed());
      const forms = [secret, json, json.replaceAll("/", "\\/"), url, Buffer.from(secret).toString("hex")];
      for (const form of forms) marks.set(form, MARK);
    }
    this.#replacements = [...marks].sort(([a], [b]) => b.length - a.length);
    this.#inJson = [...marks.keys()].map(escaped);
  }

  get isIdle(): boolean {
    return this.#inJson.length === 0;
  }

  text(text: string): string {
    return this.#replacements.reduce((rest, [form, mark]) => rest.replaceAll(form, mark), text);
  }

  isIn(json: string): boolean {
    return this.#inJson.some((form) => json.includes(form));
  }

  /** Given text from `JSON.stringify`, the value without its secrets; or nothing, if it held none. */
  json(text: string): unknown {
    return this.isIn(text) ? this.#value(parseKeepingDigits(text)) : undefined;
  }

  #value(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (Array.isArray(value)) return value.map((item) => this.#value(item));
    // A number that kept its digits is an object too, but has no prototype.
    if (isObject(value) && Object.getPrototypeOf(value) !== null)
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [this.text(key), this.#value(item)]),
      );
    const literal = JSON.stringify(value);
    return this.text(literal) === literal ? value : MARK;
  }
}
