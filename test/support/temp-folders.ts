import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folders = [];

export function tempFolder() {
  folders.push(mkdtempSync(join(tmpdir(), "pantheon-test-")));
  return folders.at(-1);
}

export function removeTempFolders() {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
}
