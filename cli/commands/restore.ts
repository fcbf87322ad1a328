import { existsSync, statSync } from "node:fs";
import { renewLocalCredentials } from "../backup/local-credentials.ts";
import { restore } from "../backup/restore.ts";
import { CliError, type Command } from "../command.ts";

export default {
  usage: "FILE",
  summary: "Load a backup into a fresh deployment, which is left paused",
  async run({ args: [file = ""], deployment, api, print }) {
    if (!existsSync(file) || !statSync(file).isFile()) throw new CliError(`There is no file ${file}.`);
    const target = await deployment();
    const restored = await restore(target, api, file);
    const { ledgers } = await (await api()).health();
    const unknown = ledgers.reduce((sum, ledger) => sum + ledger.unknown, 0);
    const renewed = target.environment === "local" && (await renewLocalCredentials(target));
    const lines = [
      `Restored the backup of ${restored.created_at}: ${restored.objects} objects, ${restored.rows} rows and ${restored.files} files.`,
      "The deployment is paused, and every workload credential is revoked.",
      ...(renewed ? ["New local tokens are in .pantheon/local.json."] : []),
      ...(restored.earlier_heads
        ? [`The audit heads saved before are now in ${restored.earlier_heads}.`]
        : []),
      "Next:",
      ...(unknown > 0 ? [`  pantheon approvals            calls that may have run since: ${unknown}`] : []),
      "  pantheon keys issue WORKLOAD  for each agent that had a credential file",
      "  pantheon resume",
    ];
    print({ ...restored, paused: true, unknown }, lines.join("\n"));
  },
} satisfies Command;
