import crypto from "node:crypto";
import { dkimVerify } from "mailauth/lib/dkim/verify.js";
import * as z from "zod";
import type { Send } from "../platform/upstream.ts";

const TXT = 16;
const NO_SUCH_NAME = 3;

// mailauth names the digest "rsa-sha256", as DKIM does. workerd knows it only as "sha256".
const { verify } = crypto;
crypto.verify = ((algorithm: string | null, ...rest: [Buffer, string, Buffer]) =>
  verify(algorithm === "rsa-sha256" ? "sha256" : algorithm, ...rest)) as typeof verify;

const DnsAnswer = z.object({
  Status: z.union([z.literal(0), z.literal(NO_SUCH_NAME)]),
  Answer: z.array(z.object({ type: z.number(), data: z.string() })).default([]),
});

/** The parts of mailauth's result that its type definitions leave out. */
interface Signature {
  signingDomain?: string;
  algo?: string;
  status: { result: string; aligned?: string | false };
  canonBodyLengthLimited?: boolean;
  signingHeaders?: { keys: string };
}

/**
 * For each valid signature by the sender's own domain over the whole body: the headers that it covers.
 * It throws if DNS fails, so that the sending server tries again.
 */
export async function signedHeaders(raw: Buffer, senderDomain: string, dns: Send): Promise<string[][]> {
  const isSenders = (domain = ""): boolean => `.${senderDomain}`.endsWith(`.${domain.toLowerCase()}`);
  const lookUp = async (name: string): Promise<string[][]> => {
    const response = await dns(`?name=${encodeURIComponent(name)}&type=TXT`, {
      headers: { accept: "application/dns-json" },
    });
    const { Answer } = DnsAnswer.parse(await response.json());
    return Answer.filter(({ type }) => type === TXT).map(({ data }) => [data.replaceAll('"', "")]);
  };
  // A stranger's signature cannot count, so its key is not looked up.
  const resolver = async (name: string): Promise<string[][]> =>
    isSenders(name.split("._domainkey.").at(-1)) ? lookUp(name) : [];

  const { results } = await dkimVerify(raw, { resolver });
  const own = (results as unknown as Signature[]).filter(
    ({ status, signingDomain }) => status.aligned && isSenders(signingDomain),
  );
  const valid = own.filter(
    ({ status, algo, canonBodyLengthLimited }) =>
      status.result === "pass" && algo?.endsWith("sha256") && !canonBodyLengthLimited,
  );
  if (valid.length === 0 && own.some(({ status }) => status.result === "temperror"))
    throw new Error("The DKIM key could not be looked up.");
  return valid.map(({ signingHeaders }) => (signingHeaders?.keys ?? "").toLowerCase().split(/\s*:\s*/));
}
