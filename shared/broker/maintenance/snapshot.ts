import { isUtf8 } from "node:buffer";
import { TOO_LARGE } from "../../errors/error.ts";
import { ok, type Result, refuse } from "../../errors/result.ts";
import type { Forge, TreeEntry } from "../forges/forge.ts";
import { secretLineOf } from "./redact.ts";
import { MAX_FILE_BYTES, outOfScope } from "./session.ts";

/** With ten files, this keeps a commit within 40 requests. */
const MAX_FOLDERS = 20;

const TOO_SCATTERED = refuse(
  "validation_failed",
  TOO_LARGE,
  `One call reaches into at most ${MAX_FOLDERS} folders, counting their parents. Split it.`,
);

export function isFolder({ type }: TreeEntry): boolean {
  return type === "tree";
}

/** Secrets are not on offer, in either direction. */
export async function withoutSecrets(path: string, text: string): Promise<Result<string>> {
  const line = await secretLineOf(text);
  return line ? outOfScope("holds_secret", `${path} has what looks like a secret on line ${line}`) : ok(text);
}

/** A repository at one commit, walked folder by folder, so that no link or submodule leads out of a scope. */
export class Snapshot {
  readonly #forge: Forge;
  readonly #commit: string;
  readonly #folders = new Map<string, TreeEntry[]>();

  constructor(forge: Forge, commit: string) {
    this.#forge = forge;
    this.#commit = commit;
  }

  /** The plain file or folder at a path, or undefined if nothing is there. */
  async find(path: string): Promise<Result<TreeEntry | undefined>> {
    let entry: TreeEntry | undefined;
    for (const name of path.replace(/\/$/, "").split("/")) {
      if (entry && !isFolder(entry)) return refuse("conflict", "not_a_folder", `${path} lies under a file.`);
      const entries = await this.list(entry?.sha ?? this.#commit);
      if (!entries.ok) return entries;
      entry = entries.value.find((candidate) => candidate.path === name);
      if (!entry) break;
      if (!isFolder(entry) && !entry.mode.startsWith("100"))
        return outOfScope("not_a_plain_file", `${path} is, or lies under, a link or a submodule`);
    }
    return ok(entry);
  }

  async list(sha: string): Promise<Result<TreeEntry[]>> {
    const known = this.#folders.get(sha);
    if (!known && this.#folders.size >= MAX_FOLDERS) return TOO_SCATTERED;
    const entries = known ?? (await this.#forge.tree(sha));
    this.#folders.set(sha, entries);
    return ok(entries);
  }

  async text(path: string, entry: TreeEntry): Promise<Result<string>> {
    if (isFolder(entry)) return refuse("validation_failed", "not_a_file", `${path} is a folder.`);
    if (entry.size > MAX_FILE_BYTES)
      return refuse("validation_failed", TOO_LARGE, `${path} is larger than ${MAX_FILE_BYTES} bytes.`);
    const bytes = await this.#forge.blob(entry.sha);
    if (!isUtf8(bytes) || bytes.includes(0))
      return refuse("validation_failed", "not_text", `${path} is not UTF-8 text.`);
    return withoutSecrets(path, bytes.toString());
  }
}
