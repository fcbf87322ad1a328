import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { backUp } from "../backup/back-up.ts";
import { BACKUP_KEY } from "../backup/keys.ts";
import { CliError, type Command } from "../command.ts";

export default {
  usage: "FILE [--overwrite]",
  summary: "Write all state to one encrypted file",
  options: { overwrite: { type: "boolean" } },
  async run({ args: [file = ""], flag, deployment, api, print }) {
    if (!existsSync(dirname(file))) throw new CliError(`There is no folder ${dirname(file)}.`);
    if (existsSync(file) && statSync(file).isDirectory())
      throw new CliError(`${file} is a folder. Name a file in it.`);
    if (existsSync(file) && !flag("overwrite"))
      throw new CliError(`${file} exists. Choose another name, or add --overwrite.`);
    const source = await deployment();
    const taken = await backUp(source, await api(), file);
    print(
      { file, ...taken },
      `Wrote ${file}: ${taken.objects} objects, ${taken.rows} rows and ${taken.files} files, in ${Math.ceil(taken.bytes / 1024)} KiB.\n` +
        `Only ${BACKUP_KEY} opens it. Keep a copy of ${source.keys.path}, apart from the backup.`,
    );
  },
} satisfies Command;
