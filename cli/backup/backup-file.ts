import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, renameSync, rmSync } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { Decrypter, Encrypter } from "age-encryption";
import type { SignedRecord } from "../../shared/audit/signature.ts";
import type { Layout, ObjectAddress, StoredFile } from "../../shared/platform/steward.ts";
import { streamOf } from "../../shared/platform/stream.ts";
import { CliError } from "../command.ts";
import { linesOf } from "../lines.ts";
import type { KeyPrints } from "./keys.ts";

/** The passphrase is 256 random bits, which need no stretching. */
const SCRYPT_LOG_N = 10;

export interface Located extends ObjectAddress {
  worker: string;
}

export interface Header {
  schema: "pantheon.backup.v1";
  id: string;
  created_at: string;
  version: string;
  environment: string;
  keys: KeyPrints;
  signed: SignedRecord;
  objects: (Located & { layout: Layout })[];
}

/** `object` and `table` count from 0 in the header's lists. */
export type Entry =
  | { type: "rows"; object: number; table: number; text: string }
  | { type: "file"; worker: string; file: StoredFile; base64: string };

/** The key did not open the file. */
export class WrongKey extends CliError {}

/** JSON Lines, gzipped, in an age file. It appears under its name only once it is whole. */
export async function writeBackup(
  path: string,
  key: string,
  header: Header,
  entries: AsyncIterable<Entry>,
): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify(header)}\n`;
    for await (const entry of entries) yield `${JSON.stringify(entry)}\n`;
  }
  const encrypter = new Encrypter();
  encrypter.setPassphrase(key);
  encrypter.setScryptWorkFactor(SCRYPT_LOG_N);
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    const packed = streamOf(Readable.from(lines()).compose(createGzip({ level: 1, chunkSize: 2 ** 18 })));
    await pipeline(await encrypter.encrypt(packed), createWriteStream(partial, { mode: 0o600, flush: true }));
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** age authenticates each piece and the end, so `entries` throws for a file that was altered or cut short. */
export async function readBackup(
  path: string,
  key: string,
  onRead: (bytes: number) => void,
): Promise<{ header: Header; entries: AsyncGenerator<Entry> }> {
  const source = createReadStream(path);
  const decrypter = new Decrypter();
  decrypter.addPassphrase(key);
  const packed = await decrypter.decrypt(streamOf(source)).catch((error: Error) => {
    throw /no identity matched/.test(error.message)
      ? new WrongKey()
      : new CliError(`${path} is not a Pantheon backup.`);
  });

  async function* parsed(): AsyncGenerator<Entry> {
    try {
      for await (const line of linesOf(Readable.from(packed).compose(createGunzip({ chunkSize: 2 ** 18 })))) {
        onRead(source.bytesRead);
        yield JSON.parse(line);
      }
    } catch {
      throw new CliError(`${path} is damaged or cut short. Nothing was restored.`);
    }
  }
  const entries = parsed();
  const header: Header | undefined = (await entries.next()).value;
  if (header?.schema !== "pantheon.backup.v1")
    throw new CliError(`${path} was written by a newer version of Pantheon.`);
  return { header, entries };
}
