import { readFileSync, realpathSync, statSync } from "node:fs";
import { type Document, isCollection, isMap, isScalar, parseDocument, Scalar, visit, YAMLMap } from "yaml";
import { CliError } from "../command.ts";
import { parseManifest } from "../deployment/manifest-file.ts";
import { readText, writeWhole } from "../files.ts";

/** Adds keys to one workload of a manifest. Its comments, line endings and indentation stay. */
export class ManifestEdit {
  readonly #path: string;
  readonly #workload: string;
  readonly #original: string;
  readonly #document: Document;

  constructor(path: string, workload: string) {
    this.#path = path;
    this.#workload = workload;
    this.#original = readText(path);
    this.#document = parseDocument(this.#original.replaceAll("\r\n", "\n"), { merge: true });
  }

  add(section: "connectors" | "tools", key: string, value: object, comment?: string): void {
    const node = this.#document.createNode(value, {
      flow: section === "tools" || !("command" in value),
    }) as YAMLMap;
    for (const part of [node.get("args", true), node.get("env", true)])
      if (isCollection(part)) part.flow = true;
    if (comment) node.comment = ` ${comment}`;
    const map = this.#ownMap(["workloads", this.#workload, section]);
    // Not `set`, which would search the whole map for each key.
    map.items.push(this.#document.createPair(key, node));
  }

  /** The new text. It throws, as loading would, if that is not a valid manifest. */
  checked(environment: string): string {
    const indent = /^( +)[^\s#]/m.exec(this.#original)?.[1]?.length ?? 2;
    const text = this.#document.toString({ lineWidth: 0, indent, flowCollectionPadding: true });
    // The library pads lists and maps alike, and people pad only maps.
    const tidy = withCommentsInPlace(unpadLists(text), this.#original);
    parseManifest(tidy, `${this.#path} (as it would be)`, environment);
    return this.#original.includes("\r\n") ? tidy.replaceAll("\n", "\r\n") : tidy;
  }

  save(text: string): void {
    if (readText(this.#path) !== this.#original)
      throw new CliError(`${this.#path} was edited during the import, and is left as it is. Import again.`);
    const mark = readFileSync(this.#path, "utf8").startsWith("\uFEFF") ? "\uFEFF" : "";
    writeWhole(realpathSync(this.#path), mark + text, statSync(this.#path).mode & 0o777);
  }

  /** Adding to a map that an anchor shares would give the tools to another workload too. */
  #ownMap(path: string[]): YAMLMap {
    let map = this.#document.contents as YAMLMap;
    for (const [depth, key] of path.entries()) {
      const isMerged = map.items.some((pair) => isScalar(pair.key) && pair.key.source === "<<");
      if (!map.has(key) && !isMerged) {
        const pair = this.#document.createPair(new Scalar(key), new YAMLMap());
        if (key === "connectors") map.items.unshift(pair);
        else map.items.push(pair);
      }
      const next: unknown = map.get(key, true);
      if (!isMap(next) || next.anchor) {
        const where = path.slice(0, depth + 1).join(".");
        throw new CliError(
          `${this.#path}: ${where} is shared through a YAML anchor. Write it out for this workload alone, and import again.`,
        );
      }
      map.flow = false;
      map = next;
    }
    map.flow = false;
    return map;
  }
}

/** The library moves a comment in to the depth of the one before it. This puts each back, unless it is part of a value. */
function withCommentsInPlace(text: string, original: string): string {
  const comments = /^ *#.*/gm;
  const written = Map.groupBy(original.match(comments) ?? [], (line) => line.trim());
  const restored = text.replace(comments, (line) => written.get(line.trim())?.shift() ?? line);
  const meaningOf = (yaml: string): string => JSON.stringify(parseDocument(yaml));
  return meaningOf(restored) === meaningOf(text) ? restored : text;
}

/** Removes the space inside each `[ … ]` that is a list, and none inside text. */
function unpadLists(text: string): string {
  const spaces: number[] = [];
  visit(parseDocument(text), {
    Seq(_key, { flow, range }) {
      if (!flow || !range) return;
      const [start, end] = range;
      if (text.startsWith("[ ", start) && text.endsWith(" ]", end) && !text.slice(start, end).includes("\n"))
        spaces.push(start + 1, end - 2);
    },
  });
  const cuts = [-1, ...spaces.sort((a, b) => a - b)];
  return cuts.map((cut, index) => text.slice(cut + 1, cuts[index + 1])).join("");
}
