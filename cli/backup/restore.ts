import { existsSync, renameSync, statSync } from "node:fs";
import { NOTHING_SAVED } from "../../shared/audit/export-verifier.ts";
import type { Restore } from "../../shared/audit/service.ts";
import { SIGNING_KEY } from "../../shared/audit/settings.ts";
import { newId } from "../../shared/crypto/ids.ts";
import type { Inventory } from "../../shared/platform/steward.ts";
import { headsPath, saveHeads } from "../audit/saved-heads.ts";
import { CliError } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { progressBar } from "../terminal.ts";
import { rowsIn, type Totals } from "./back-up.ts";
import { type Entry, type Header, type Located, readBackup, WrongKey } from "./backup-file.ts";
import { BACKUP_KEY, keyPrintsOf, missingKeys } from "./keys.ts";
import { FILES_AT_ONCE, isArchive, labelOf, StateClient } from "./state-client.ts";

interface Restored extends Totals {
  id: string;
  created_at: string;
  epoch: string;
  /** Where the audit heads that were saved before the restore are now. */
  earlier_heads?: string;
}

async function openWithKeys({ keys }: Deployment, path: string): ReturnType<typeof readBackup> {
  const lacking = (names: string[]): CliError =>
    new CliError(
      `Keys that this backup needs are missing: ${names.join(", ")}. Copy the keys file of the deployment that was backed up over ${keys.path}. Nothing was restored.`,
    );
  const all = [BACKUP_KEY, ...Object.keys(keyPrintsOf(keys))];
  const key = keys.peek(BACKUP_KEY);
  if (!key) throw lacking(all.filter((name) => !keys.peek(name)));
  const { size } = statSync(path);
  const opened = await readBackup(
    path,
    key,
    (bytes) => bytes < size && progressBar("Bytes", bytes, size),
  ).catch((error) => {
    throw error instanceof WrongKey ? lacking([`${BACKUP_KEY} (the one here does not open it)`]) : error;
  });
  const missing = missingKeys(opened.header.keys, keys);
  if (missing.length > 0) throw lacking(missing);
  return opened;
}

function requireRoom(header: Header, { workers, objects, unfinished }: Inventory): void {
  if (unfinished && unfinished.backupId !== header.id)
    throw new CliError(`The restore of ${unfinished.backupId} was interrupted here. Run that one again.`);
  const busy = objects.filter(
    ({ holdsWork, restoredIn }) => holdsWork && !(unfinished && restoredIn === unfinished.epoch),
  );
  if (busy.length > 0)
    throw new CliError(
      `This deployment already holds a call, draft, capture or conversation (in ${busy.map(labelOf).join(", ")}). Restore into a fresh one. Nothing was changed.`,
    );
  const absent = new Set(
    header.objects.map(({ worker }) => worker).filter((worker) => !workers.includes(worker)),
  );
  if (absent.size > 0)
    throw new CliError(
      `The backup holds data for ${[...absent].join(", ")}, which this deployment does not run. Use the manifest that it was taken under. Nothing was changed.`,
    );
}

/** Nothing that the deployment runs on changes until the whole file has been read. It counts the files. */
async function stage(
  state: StateClient,
  header: Header,
  entries: AsyncIterable<Entry>,
  id: string,
): Promise<number> {
  for (const object of header.objects) await state.step(object, { step: "stage", id, layout: object.layout });
  let files = 0;
  const batch: (Entry & { type: "file" })[] = [];
  const sendBatch = (): Promise<unknown> =>
    Promise.all(
      batch
        .splice(0)
        .map(({ worker, file, base64 }) => state.writeFile(worker, file, Buffer.from(base64, "base64"))),
    );
  for await (const entry of entries) {
    if (entry.type === "rows") {
      await state.step(header.objects[entry.object] as Located, {
        step: "write",
        id,
        table: entry.table,
        text: entry.text,
      });
    } else {
      files++;
      if (batch.push(entry) === FILES_AT_ONCE) await sendBatch();
    }
  }
  await sendBatch();
  return files;
}

/** The archive goes first: from then until the end it takes no records, and knows the restore to be unfinished. */
async function commit(state: StateClient, header: Header, restore: Restore, id: string): Promise<void> {
  await state.api.post("/api/pause");
  const { objects: present } = await state.inventory();
  const done = new Set(present.filter(({ restoredIn }) => restoredIn === restore.epoch).map(labelOf));
  const take = async (object: Located, step: "commit" | "join"): Promise<void> => {
    if (!done.has(labelOf(object))) await state.step(object, { step, id, restore });
    done.add(labelOf(object));
  };
  for (const object of header.objects.filter(isArchive)) await take(object, "commit");
  for (const object of header.objects) await take(object, "commit");
  for (const object of present) await take(object, "join");
  await state.api.post("/api/state/restored");
}

/** The operator asked for this step back, so the backup's own heads are what later exports must extend. */
function rewindHeads(
  { dir, environment }: Deployment,
  { signed, keys }: Header,
  epoch: string,
): string | undefined {
  const path = headsPath(dir, environment);
  const aside = existsSync(path) ? path.replace(/json$/, `before-${epoch}.json`) : undefined;
  if (aside) renameSync(path, aside);
  const heads = { ...signed.heads, [signed.stream]: { sequence: signed.sequence, hash: signed.hash } };
  saveHeads(path, { ...NOTHING_SAVED, public_keys: keys[SIGNING_KEY] ?? [], heads });
  return aside;
}

export async function restore(
  deployment: Deployment,
  connect: () => Promise<ConsoleClient>,
  path: string,
): Promise<Restored> {
  const { header, entries } = await openWithKeys(deployment, path);
  const state = new StateClient(await connect());
  const inventory = await state.inventory();
  requireRoom(header, inventory);

  const id = newId("restore");
  const epoch = inventory.unfinished?.epoch ?? newId("epoch");
  try {
    const files = await stage(state, header, entries, id);
    progressBar("Bytes", statSync(path).size, statSync(path).size);
    await commit(state, header, { backupId: header.id, epoch }, id).catch((error: Error) => {
      throw new CliError(
        `${error.message}\nThe restore is unfinished, and the deployment is paused. Run the same command again.`,
      );
    });
    const earlier_heads = rewindHeads(deployment, header, epoch);
    const { created_at, objects } = header;
    return {
      id: header.id,
      created_at,
      epoch,
      objects: objects.length,
      rows: rowsIn(header),
      files,
      earlier_heads,
    };
  } finally {
    await state.discard(header.objects, id);
  }
}
