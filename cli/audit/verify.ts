import { existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { ExportVerifier, type Leniency, type SavedHeads } from "../../shared/audit/export-verifier.ts";
import { CliError, type Invocation } from "../command.ts";
import { manifestPath } from "../deployment/deployment.ts";
import { Keys } from "../deployment/keys.ts";
import { linesOf } from "../lines.ts";
import { readHeads } from "./saved-heads.ts";
import { publicKeysOf } from "./signing-keys.ts";

interface Verdict {
  /** The first thing found wrong, and the line at which it showed. */
  problem?: string;
  line?: number;
  records: number;
  signedAt?: string;
  /** Whether there were heads to compare with. */
  hadHeads: boolean;
  seen: SavedHeads;
}

/** It needs no running stack. With a file of saved heads, it needs no deployment folder either. */
export async function verifyExport(
  { dir, environment, deployment }: Invocation,
  path: string,
  open: () => Promise<Readable>,
  leniency: Leniency,
): Promise<Verdict> {
  const saved = readHeads(path);
  const keys = new Keys(dir, environment);
  const own = publicKeysOf(keys);
  const public_keys = [...saved.public_keys.filter((key) => !own.includes(key)), ...own];
  if (public_keys.length === 0)
    throw new CliError(
      `No signing key is known: there is none in ${keys.path} or ${path}. Name the deployment with --dir, or its saved heads with --heads.`,
    );

  const retentionMs = existsSync(manifestPath(dir))
    ? (await deployment()).manifest.retention.records
    : saved.retention_ms;
  // Records may have been pruned under either period, if the manifest has changed since.
  const shorterMs = retentionMs && Math.min(retentionMs, saved.retention_ms ?? retentionMs);
  const verifier = new ExportVerifier({ ...saved, public_keys, retention_ms: shorterMs }, leniency);
  const verdict = (problem?: string, line?: number): Verdict => ({
    problem,
    line,
    records: verifier.records,
    signedAt: verifier.signed?.occurred_at,
    hadHeads: Object.keys(saved.heads).length > 0,
    seen: { ...verifier.seen, retention_ms: retentionMs },
  });

  let number = 0;
  for await (const line of linesOf(await open())) {
    number++;
    // `trim` also takes a byte-order mark and a carriage return.
    const problem = line.trim() && verifier.add(line.trim());
    if (problem) return verdict(problem, number);
  }
  return verdict(verifier.end(Date.now()));
}
