import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, matchesGlob, resolve } from "node:path";
import type { MetadataRules } from "../../shared/knowledge/metadata.ts";
import type { Deployment } from "../deployment/deployment.ts";

/** Excalidraw saves its drawings under a Markdown name. */
const NOTE_NAME = /(?<!\.excalidraw)\.(md|markdown)$/i;

export interface NotesFolder {
  root: string;
  exclude: string[];
  rules: MetadataRules;
}

export function notesFolderOf({ dir, manifest }: Deployment): NotesFolder | undefined {
  const pages = manifest.knowledge?.pages;
  if (pages?.type !== "embedded" || pages.import === undefined) return undefined;
  const { exclude, defaults, types } = pages;
  return { root: resolve(dir, pages.import.replaceAll("\\", "/")), exclude, rules: { defaults, types } };
}

export function isHidden(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

/** Each note's file, by a path that is the same on every system, and the folders that were looked in. */
export function listNotes({ root, exclude }: NotesFolder): {
  files: Map<string, string>;
  folders: Set<string>;
} {
  const files = new Map<string, string>();
  const folders = new Set<string>();
  const globs = exclude.map((glob) =>
    glob
      .normalize("NFC")
      .toLowerCase()
      .replaceAll("\\", "/")
      .replace(/^\.?\/|\/$/g, ""),
  );
  const queue = [{ folder: root, prefix: "" }];
  for (const { folder, prefix } of queue) {
    // A link may lead back up.
    const real = realpathSync(folder);
    if (folders.has(real)) continue;
    folders.add(real);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = (prefix + entry.name).normalize("NFC");
      if (isHidden(entry.name) || globs.some((glob) => matchesGlob(path.toLowerCase(), glob))) continue;
      const file = join(folder, entry.name);
      const kind = entry.isSymbolicLink() ? statSync(file, { throwIfNoEntry: false }) : entry;
      if (kind?.isDirectory()) queue.push({ folder: file, prefix: `${path}/` });
      else if (kind?.isFile() && NOTE_NAME.test(path)) files.set(path, file);
    }
  }
  return { files, folders };
}
