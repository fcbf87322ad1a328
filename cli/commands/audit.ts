import { createReadStream, existsSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { History, Summary, Trace } from "../../shared/audit/history.ts";
import { summaryText } from "../../shared/audit/summary-text.ts";
import { headsPath, saveHeads } from "../audit/saved-heads.ts";
import { traceText } from "../audit/trace-text.ts";
import { verifyExport } from "../audit/verify.ts";
import { CliError, type Command, type Invocation } from "../command.ts";
import { linesOf } from "../lines.ts";
import { approvalIdOf } from "../operator/owner-controls.ts";
import { table } from "../terminal.ts";

async function exported({ api }: Invocation): Promise<Readable> {
  const { body } = await (await api()).request("/api/audit/export");
  return Readable.from(
    (async function* () {
      try {
        yield* body ?? [];
      } catch {
        throw new CliError("The export broke off before its end. Try again.");
      }
    })(),
  );
}

async function* asArray(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let separator = "[";
  for await (const line of linesOf(chunks)) {
    yield `${separator}\n${line}`;
    separator = ",";
  }
  yield "\n]\n";
}

function requireFile(path: string): void {
  if (!existsSync(path) || statSync(path).isDirectory()) throw new CliError(`There is no file ${path}.`);
}

async function exportAll(invocation: Invocation): Promise<void> {
  const lines = await exported(invocation);
  await pipeline(invocation.json ? asArray(lines) : lines, process.stdout, { end: false }).catch((error) => {
    // Whoever reads it, such as `head`, has had enough.
    if (error.code !== "EPIPE") throw error;
  });
}

async function verify(invocation: Invocation): Promise<void> {
  const {
    args: [file],
    option,
    flag,
    dir,
    environment,
    print,
    fail,
  } = invocation;
  for (const named of [file, option("heads")]) if (named !== undefined) requireFile(named);
  const path = option("heads") ?? headsPath(dir, environment);
  const leniency = { older: flag("older"), acknowledged: flag("acknowledge") };
  const open = async (): Promise<Readable> => (file ? createReadStream(file) : exported(invocation));
  const { problem, line, records, signedAt, hadHeads, seen } = await verifyExport(
    invocation,
    path,
    open,
    leniency,
  );

  if (problem) {
    print(
      { ok: false, problem, line, records },
      `The audit does not verify${line ? `, at line ${line}` : ""}: ${problem}.`,
    );
    return fail();
  }
  if (!leniency.older) saveHeads(path, seen);
  const lines = [`${records} records verify. They were signed at ${signedAt}.`];
  if (!hadHeads)
    lines.push("No heads had been saved, so a rewrite by someone with the signing key would not have shown.");
  if (!leniency.older) lines.push(`The heads are saved in ${path}.`);
  print({ ok: true, records, signed_at: signedAt, heads: seen.heads }, lines.join("\n"));
}

async function trace({ api, args: [id = ""], print }: Invocation): Promise<void> {
  const client = await api();
  const traced = (encoded: string): Promise<Trace> => client.get(`/api/audit/trace/${encoded}`);
  let found = await traced(encodeURIComponent(id.trim()));
  // The owner's short id is in no record.
  if (found.records.length === 0) found = await traced(await approvalIdOf(client, id));
  if (found.records.length === 0)
    throw new CliError(
      `No record mentions ${id}. Failed logins and rate-limit refusals are only counted: see \`pantheon audit search --status refused\`.`,
    );
  print(found, traceText(found));
}

async function search({ api, args, option, print }: Invocation): Promise<void> {
  const query = new URLSearchParams({ text: args.join(" ") });
  for (const name of ["workload", "status", "before", "limit"]) {
    const value = option(name);
    if (value !== undefined) query.set(name, value);
  }
  const history = await (await api()).get<History>(`/api/audit/search?${query}`);
  const rows = history.entries.map(({ id, title, status, record }) => [
    record.occurred_at,
    record.workload_id ?? "",
    title,
    status,
    id,
  ]);
  print(
    history,
    `${table(rows) || "Nothing found."}${history.next ? `\nFor older ones, add --before ${history.next}.` : ""}`,
  );
}

async function summary(invocation: Invocation): Promise<void> {
  const { api, option, flag, dir, environment, print, fail } = invocation;
  const since = encodeURIComponent(option("since") ?? "7d");
  const found = await (await api()).get<Summary>(`/api/audit/summary?since=${since}`);
  if (!flag("quick")) {
    const { problem, records, signedAt } = await verifyExport(
      invocation,
      headsPath(dir, environment),
      () => exported(invocation),
      {},
    );
    found.chain = { holds: !problem, problem, records, signed_at: signedAt };
  }
  print(found, summaryText(found));
  if (!found.chain.holds) fail();
}

export default {
  actions: {
    export: { usage: "", summary: "Print every audit record, as JSON Lines", run: exportAll },
    verify: {
      usage: "[FILE] [--heads file] [--older] [--acknowledge]",
      summary: "Check the chains and signatures against the heads seen before",
      options: { heads: { type: "string" }, older: { type: "boolean" }, acknowledge: { type: "boolean" } },
      run: verify,
    },
    trace: { usage: "ID", summary: "Follow one action by any of its ids", run: trace },
    search: {
      usage: "[TEXT] [--workload name] [--status word] [--limit n] [--before n]",
      summary: "List actions, newest first",
      options: {
        workload: { type: "string" },
        status: { type: "string" },
        limit: { type: "string" },
        before: { type: "string" },
      },
      run: search,
    },
    summary: {
      usage: "[--since 7d] [--quick]",
      summary: "Say what the agents did, what waits, and whether the chain holds",
      options: { since: { type: "string" }, quick: { type: "boolean" } },
      run: summary,
    },
  },
} satisfies Command;
