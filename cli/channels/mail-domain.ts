import { generateKeyPairSync } from "node:crypto";

const SELECTOR = "check";

/** A made-up mail domain with its own DKIM key. */
export class MailDomain {
  readonly name: string;
  readonly #algorithm: string;
  readonly #privateKey: string;
  readonly #record: string;

  constructor(name: string, type: "rsa" | "ed25519" = "rsa") {
    const { publicKey, privateKey } =
      type === "rsa" ? generateKeyPairSync(type, { modulusLength: 2048 }) : generateKeyPairSync(type);
    const der = publicKey.export({ type: "spki", format: "der" });
    this.name = name;
    this.#algorithm = `${type}-sha256`;
    this.#privateKey = privateKey.export({ type: "pkcs8", format: "pem" }) as string;
    this.#record = `v=DKIM1; k=${type}; p=${(type === "rsa" ? der : der.subarray(-32)).toString("base64")}`;
  }

  /** Answers a DNS-over-HTTPS query, with a long record in the pieces that DNS cuts it into. */
  lookUp(request: Request): Response {
    const isOurs = new URL(request.url).searchParams.get("name") === `${SELECTOR}._domainkey.${this.name}`;
    const data = this.#record
      .match(/.{1,255}/g)
      ?.map((piece) => `"${piece}"`)
      .join(" ");
    return Response.json(isOurs ? { Status: 0, Answer: [{ type: 16, data }] } : { Status: 3 });
  }

  /** `headerList` names the headers to cover, as in "from:to". By default it is the usual ones. */
  async sign(
    message: string,
    { headerList, maxBodyLength }: { headerList?: string; maxBodyLength?: number } = {},
  ): Promise<string> {
    const { dkimSign } = await import("mailauth/lib/dkim/sign.js");
    const key = {
      signingDomain: this.name,
      selector: SELECTOR,
      privateKey: this.#privateKey,
      algorithm: this.#algorithm,
      maxBodyLength,
    };
    const { signatures } = await dkimSign(message, { headerList, signatureData: [key] } as never);
    return signatures + message;
  }
}

export function composeEmail(headers: Record<string, string | undefined>, body: string): string {
  const lines = Object.entries({ Date: new Date().toUTCString(), ...headers }).filter(
    ([, value]) => value !== undefined,
  );
  return `${lines.map((line) => line.join(": ")).join("\r\n")}\r\n\r\n${body}\r\n`;
}
