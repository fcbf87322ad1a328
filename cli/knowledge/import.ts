import { globSync } from "node:fs";
import { basename, resolve } from "node:path";
import { parse } from "yaml";
import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import { validate } from "../../shared/errors/validate.ts";
import type { Page } from "../../shared/knowledge/back-ends.ts";
import { PageMetadata } from "../../shared/knowledge/conventions.ts";
import { CliError } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { readText } from "../files.ts";
import type { ConsoleClient } from "../operator/console-client.ts";

function pageOf(file: string, text: string, defaults: object): Page {
  const [front = "", yaml = ""] = /^---\n(.*?)\n---\n/s.exec(text) ?? [];
  const metadata = validate(PageMetadata, { ...defaults, ...parse(yaml) });
  if (!metadata.ok) throw new CliError(`${file}: ${metadata.message}`);
  const markdown = text.slice(front.length).trim();
  const content = {
    title: /^# (.+)/.exec(markdown)?.[1] ?? basename(file, ".md"),
    markdown,
    metadata: metadata.value,
  };
  return { ...content, page_id: `page_${sha256(file).slice(0, 20)}`, revision: hashJson(content) };
}

export async function importNotes({ dir, manifest }: Deployment, api: ConsoleClient): Promise<void> {
  const { import: folder, defaults = {} } = manifest.knowledge?.pages ?? {};
  if (!folder) return;
  const cwd = resolve(dir, folder);
  const pages = globSync("**/*.md", { cwd }).map((file) =>
    pageOf(file, readText(resolve(cwd, file)).replaceAll("\r\n", "\n"), defaults),
  );
  await api.post("/api/knowledge/import", pages);
}
