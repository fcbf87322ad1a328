import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { KeyRequestBody } from "../../shared/console/api.ts";
import type { KeyRecord } from "../../shared/identity/credentials.ts";
import { parseDuration } from "../../shared/platform/time.ts";
import { CliError, type Command, type Invocation } from "../command.ts";
import { writeWhole } from "../files.ts";
import { signingLines, tokenLines } from "../operator/client-lines.ts";
import { issueKey } from "../operator/issue-key.ts";
import { table } from "../terminal.ts";

const DEFAULT_OVERLAP = "1d";

function durationOption(name: string, text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new CliError(`--${name} takes a duration like 30m, 12h or 90d.`);
  return ms;
}

async function keysOf({ api }: Invocation): Promise<KeyRecord[]> {
  return (await (await api()).get<{ keys: KeyRecord[] }>("/api/keys")).keys;
}

function stateOf({ revoked_at, expires_at }: KeyRecord): string {
  if (revoked_at) return "revoked";
  if (!expires_at) return "live";
  return Date.parse(expires_at) > Date.now() ? `live until ${expires_at}` : "expired";
}

async function issueAndShow(invocation: Invocation, request: KeyRequestBody): Promise<void> {
  const expires = invocation.option("expires");
  const credential = await issueKey(invocation, {
    ...request,
    lifetimeMs: expires ? durationOption("expires", expires) : undefined,
  });
  const { workload, key_id, kind } = credential;
  // Not in the deployment folder, which the agent that uses this file must not be able to read.
  const file = resolve(
    invocation.option("out") ?? join(homedir(), ".config", "pantheon", `${workload}-${key_id}.json`),
  );
  if (invocation.option("out") || (kind === "signing" && !invocation.json))
    writeWhole(file, `${JSON.stringify(credential, null, 2)}\n`);
  const lines =
    kind === "signing"
      ? [`Issued ${key_id} for ${workload}, in ${file}.`, "", ...signingLines(file)]
      : [
          `Issued ${key_id} for ${workload}. It is shown only this once.`,
          "",
          ...tokenLines(credential, request.certificate !== undefined),
        ];
  invocation.print(credential, lines.join("\n"));
}

const OUTPUT_OPTIONS = { out: { type: "string" }, expires: { type: "string" } } as const;

export default {
  defaultAction: "list",
  actions: {
    issue: {
      usage: "WORKLOAD [--out FILE] [--expires 90d] [--certificate SHA256]",
      summary: "Issue a signing key, or a token that is tied to a client certificate",
      options: { ...OUTPUT_OPTIONS, certificate: { type: "string" } },
      run(invocation) {
        const certificate = invocation
          .option("certificate")
          ?.replace(/^.*=|:/g, "")
          .toLowerCase();
        return issueAndShow(invocation, {
          workload: invocation.args[0] ?? "",
          kind: certificate === undefined ? "signing" : "token",
          certificate,
        });
      },
    },
    list: {
      usage: "",
      summary: "List keys, and when each was last used",
      async run(invocation) {
        const keys = await keysOf(invocation);
        const rows = keys.map((key) => [
          key.key_id,
          key.workload,
          key.kind,
          stateOf(key),
          key.last_used_at ?? "never",
        ]);
        invocation.print({ keys }, table([["KEY", "WORKLOAD", "KIND", "STATE", "LAST USE"], ...rows]));
      },
    },
    rotate: {
      usage: `ID [--overlap ${DEFAULT_OVERLAP}] [--out FILE] [--expires 90d]`,
      summary: "Issue a key's successor; the old one works until the overlap ends",
      options: { ...OUTPUT_OPTIONS, overlap: { type: "string" } },
      async run(invocation) {
        const old = (await keysOf(invocation)).find(({ key_id }) => key_id === invocation.args[0]);
        if (!old) throw new CliError("There is no key with that id. `pantheon keys list` shows them.");
        const replaces = {
          key_id: old.key_id,
          overlapMs: durationOption("overlap", invocation.option("overlap") ?? DEFAULT_OVERLAP),
        };
        await issueAndShow(invocation, {
          workload: old.workload,
          kind: old.kind,
          certificate: old.certificate ?? undefined,
          replaces,
        });
      },
    },
    revoke: {
      usage: "ID",
      summary: "Revoke a key at once, and cancel what it has asked for",
      async run({ api, args: [id = ""], print }) {
        await (await api()).post(`/api/keys/${encodeURIComponent(id)}/revocation`);
        print({ revoked: id }, `Revoked ${id}.`);
      },
    },
  },
} satisfies Command;
