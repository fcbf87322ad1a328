import { statSync } from "node:fs";
import type { SignedRecord } from "../../shared/audit/signature.ts";
import { newId } from "../../shared/crypto/ids.ts";
import type { Layout, Rows } from "../../shared/platform/steward.ts";
import { CliError } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { VERSION } from "../package.ts";
import { progressBar } from "../terminal.ts";
import { type Entry, type Header, type Located, writeBackup } from "./backup-file.ts";
import { BACKUP_KEY, keyPrintsOf } from "./keys.ts";
import { FILES_AT_ONCE, isArchive, StateClient } from "./state-client.ts";

export interface Totals {
  objects: number;
  rows: number;
  files: number;
}

export function rowsIn({ objects }: Pick<Header, "objects">): number {
  return objects.flatMap(({ layout }) => layout.tables).reduce((sum, { rows }) => sum + rows, 0);
}

async function* rowEntries(state: StateClient, header: Header): AsyncGenerator<Entry> {
  let done = 0;
  for (const [object, located] of header.objects.entries()) {
    for (const [table, { rows }] of located.layout.tables.entries()) {
      for (let offset = 0; offset < rows; ) {
        const { text, count } = await state.step<Rows>(located, {
          step: "read",
          id: header.id,
          table,
          offset,
        });
        yield { type: "rows", object, table, text };
        offset += count;
        done += count;
        progressBar("Rows", done, rowsIn(header));
      }
    }
  }
}

async function* fileEntries(state: StateClient, workers: string[]): AsyncGenerator<Entry> {
  const listed = await Promise.all(
    workers.map(async (worker) => (await state.files(worker)).map((file) => ({ worker, file }))),
  );
  const files = listed.flat();
  for (let done = 0; done < files.length; done += FILES_AT_ONCE) {
    const batch = files.slice(done, done + FILES_AT_ONCE);
    const bodies = await Promise.all(batch.map(({ worker, file }) => state.readFile(worker, file.key)));
    for (const [index, { worker, file }] of batch.entries()) {
      const body = bodies[index];
      if (body)
        yield { type: "file", worker, file: { ...file, size: body.length }, base64: body.toString("base64") };
    }
    progressBar("Files", done + batch.length, files.length);
  }
}

/** The deployment keeps working meanwhile. */
export async function backUp(
  { keys, environment }: Deployment,
  api: ConsoleClient,
  path: string,
): Promise<Totals & { id: string; bytes: number }> {
  const state = new StateClient(api);
  const { workers, objects: found, unfinished } = await state.inventory();
  if (unfinished) throw new CliError("A restore was interrupted here. Run it again before taking a backup.");
  const id = newId("backup");
  const objects: Header["objects"] = [];
  const freeze = async ({ worker, binding, name }: Located): Promise<void> => {
    const layout = await state.step<Layout>({ worker, binding, name }, { step: "freeze", id });
    objects.push({ worker, binding, name, layout });
  };

  try {
    // Top down, so that what an object has seen done (a checkpoint's draft, a call's record) is in the backup too.
    for (const object of found.toReversed()) if (!isArchive(object)) await freeze(object);
    const signed = await api.post<SignedRecord>(`/api/state/backups/${id}`);
    for (const object of found.filter(isArchive)) await freeze(object);

    const header: Header = {
      schema: "pantheon.backup.v1",
      id,
      created_at: signed.occurred_at,
      version: VERSION,
      environment,
      keys: keyPrintsOf(keys),
      signed,
      objects,
    };
    let files = 0;
    async function* entries(): AsyncGenerator<Entry> {
      yield* rowEntries(state, header);
      for await (const entry of fileEntries(state, workers)) {
        files++;
        yield entry;
      }
    }
    await writeBackup(path, keys.get(BACKUP_KEY), header, entries());
    return { id, objects: objects.length, rows: rowsIn(header), files, bytes: statSync(path).size };
  } finally {
    await state.discard(objects, id);
  }
}
