import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const PACKAGE_ROOT = join(import.meta.dirname, "..");

export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")).version;

/** The default export of each module in one of the package's folders, by file name. */
export async function modulesIn<Export>(folder: string): Promise<Map<string, Export>> {
  const files = readdirSync(join(PACKAGE_ROOT, folder)).sort();
  const load = async (file: string): Promise<[string, Export]> => [
    file.replace(/\.ts$/, ""),
    (await import(join(PACKAGE_ROOT, folder, file))).default,
  ];
  return new Map(await Promise.all(files.map(load)));
}
