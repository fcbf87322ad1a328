import type { CopyStep, Inventory, StoredFile } from "../../shared/platform/steward.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import type { Located } from "./backup-file.ts";

/** How many of a bucket's files are on their way at once. */
export const FILES_AT_ONCE = 6;

export function labelOf({ worker, binding, name }: Located): string {
  return `${worker}/${binding.toLowerCase()}/${name}`;
}

export function isArchive({ binding }: Located): boolean {
  return binding === "AUDIT_ARCHIVE";
}

/** The running deployment's objects and buckets. */
export class StateClient {
  readonly api: ConsoleClient;

  constructor(api: ConsoleClient) {
    this.api = api;
  }

  inventory(): Promise<Inventory> {
    return this.api.get("/api/state/inventory");
  }

  step<Value = null>({ worker, binding, name }: Located, step: CopyStep): Promise<Value> {
    return this.api.post(`/api/state/workers/${worker}/copy`, { binding, name, ...step });
  }

  /** It never fails: an object drops a copy by itself in time, and an earlier error matters more. */
  async discard(objects: Located[], id: string): Promise<void> {
    await Promise.allSettled(objects.map((object) => this.step(object, { step: "discard", id })));
  }

  async files(worker: string): Promise<StoredFile[]> {
    const files: StoredFile[] = [];
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const page: { files: StoredFile[]; cursor?: string } = await this.api.get(
        `/api/state/workers/${worker}/files?cursor=${encodeURIComponent(cursor)}`,
      );
      files.push(...page.files);
      cursor = page.cursor;
    }
    return files;
  }

  /** Undefined if retention has removed it since it was listed. */
  async readFile(worker: string, key: string): Promise<Buffer | undefined> {
    const path = `/api/state/workers/${worker}/file?key=${encodeURIComponent(key)}`;
    const response = await this.api.send(path);
    if (response.status === 404) return undefined;
    return Buffer.from(await (response.ok ? response : await this.api.request(path)).arrayBuffer());
  }

  async writeFile(worker: string, file: StoredFile, body: Buffer<ArrayBuffer>): Promise<void> {
    const path = `/api/state/workers/${worker}/file?file=${encodeURIComponent(JSON.stringify(file))}`;
    await (await this.api.request(path, { method: "PUT", body })).text();
  }
}
