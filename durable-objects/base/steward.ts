import { WorkerEntrypoint } from "cloudflare:workers";
import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import type { Bindings } from "../../shared/platform/settings.ts";
import type {
  CopyStep,
  Layout,
  ObjectAddress,
  ObjectState,
  Rows,
  StewardService,
  StoredFile,
} from "../../shared/platform/steward.ts";
import type { PantheonObject } from "./pantheon-object.ts";

export type { ObjectAddress };

const NO_OBJECT = refuse(
  "validation_failed",
  NOT_FOUND,
  "This version of Pantheon has no such kind of object.",
);

/** Each Worker with state exports a `Steward`, through which the console reaches all of its objects. */
export function stewardOf<Env extends Bindings>(
  objectsOf: (env: Env) => ObjectAddress[] | Promise<ObjectAddress[]>,
): new (
  ctx: ExecutionContext,
  env: Env,
) => StewardService {
  return class Steward extends WorkerEntrypoint<Env> implements StewardService {
    async flushAudit(): Promise<void> {
      await Promise.all((await objectsOf(this.env)).map((address) => this.#stub(address).flushAudit()));
    }

    async objects(): Promise<(ObjectAddress & ObjectState)[]> {
      const addresses = await objectsOf(this.env);
      return Promise.all(
        addresses.map(async (address) => ({ ...address, ...(await this.#stub(address).copyState()) })),
      );
    }

    async copy({ payload }: Envelope<ObjectAddress & CopyStep>): Promise<Result<Layout | Rows | null>> {
      if (!this.env[payload.binding]) return NO_OBJECT;
      try {
        return await this.#stub(payload).copyStep(payload);
      } catch (error) {
        // An object that has taken a restore resets itself, and so cannot answer.
        if (!("restore" in payload)) throw error;
        if ((await this.#stub(payload).copyState()).restoredIn !== payload.restore.epoch) throw error;
        return ok(null);
      }
    }

    async files({
      payload,
    }: Envelope<{ cursor?: string }>): Promise<{ files: StoredFile[]; cursor?: string }> {
      const options = { ...payload, include: ["httpMetadata", "customMetadata"] };
      const listed = await this.#bucket?.list(options as R2ListOptions);
      const files = (listed?.objects ?? []).map(({ key, size, httpMetadata, customMetadata }) => ({
        key,
        size,
        httpMetadata: { contentType: httpMetadata?.contentType },
        customMetadata,
      }));
      return { files, cursor: listed?.truncated ? listed.cursor : undefined };
    }

    async readFile({ payload }: Envelope<string>): Promise<ReadableStream<Uint8Array> | null> {
      return (await this.#bucket?.get(payload))?.body ?? null;
    }

    async writeFile({ payload }: Envelope<StoredFile & { body: ReadableStream<Uint8Array> }>): Promise<void> {
      const { key, size, body, ...metadata } = payload;
      if (!this.#bucket) throw new Error("This Worker has no bucket.");
      await this.#bucket.put(key, body.pipeThrough(new FixedLengthStream(size)), metadata);
    }

    get #bucket(): R2Bucket | undefined {
      return this.env.BUCKET as R2Bucket | undefined;
    }

    #stub({ binding, name }: ObjectAddress): DurableObjectStub<PantheonObject> {
      return (this.env[binding] as DurableObjectNamespace<PantheonObject>).getByName(name);
    }
  };
}
