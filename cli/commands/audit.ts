import { createReadStream, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { ChainVerifier } from "../../shared/audit/chain.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import { CliError, type Command, type Invocation } from "../command.ts";
import { statePath, writeWhole } from "../files.ts";
import { approvalIdOf } from "../operator/owner-controls.ts";
import { table } from "../terminal.ts";

async function exported({ api }: Invocation): Promise<Readable> {
  return Readable.from((await (await api()).request("/api/audit/export")).body ?? []);
}

export default {
  actions: {
    export: {
      usage: "",
      summary: "Print every audit record, as JSON Lines",
      run: async (invocation) => void (await exported(invocation)).pipe(process.stdout),
    },
    verify: {
      usage: "[FILE]",
      summary: "Check the hash chains against the heads seen before",
      async run(invocation) {
        const [file] = invocation.args;
        const path = statePath(invocation.dir, `audit-heads.${invocation.environment}.json`);
        const verifier = new ChainVerifier(existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {});
        let problem: string | undefined;
        for await (const line of createInterface({
          input: file ? createReadStream(file) : await exported(invocation),
        })) {
          if (line.trim()) problem ??= verifier.add(line.trim());
        }
        problem ??= verifier.truncation();
        if (problem) throw new CliError(`The audit does not verify: ${problem}.`);
        writeWhole(path, JSON.stringify(verifier.heads));
        invocation.print(
          { ok: true, records: verifier.records, heads: verifier.heads },
          `${verifier.records} records verify.`,
        );
      },
    },
    trace: {
      usage: "ID",
      summary: "Follow one action by any of its ids",
      async run({ api, args: [id = ""], print }) {
        const client = await api();
        const trace = await client.get<{ records: AuditRecord[] }>(
          `/api/audit/trace/${await approvalIdOf(client, id)}`,
        );
        if (trace.records.length === 0) throw new CliError(`No record mentions ${id}.`);
        print(
          trace,
          table(
            trace.records.map((record) => [
              record.occurred_at,
              record.event_type,
              record.tool_id ?? "",
              record.status,
            ]),
          ),
        );
      },
    },
  },
} satisfies Command;
