// Breaks each of the four promises in a copy of the code, one way at a time, and checks that the tests notice.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../cli/package.ts";

const MUTATIONS = [
  {
    promise: "Identity: a token is taken on its id alone",
    file: "shared/identity/credentials.ts",
    change: ['sameSecret(token, deriveKey(workloadKey, "token", keyId))', "workloadKey"],
    test: "test/acceptance/gateway.test.ts",
  },
  {
    promise: "Identity: a signed request can be replayed",
    file: "durable-objects/ledger/door.ts",
    change: ["identity.nonce && !this.#spendNonce", "false && !this.#spendNonce"],
    test: "test/acceptance/gates.test.ts",
  },
  {
    promise: "No record, no action: a record that cannot be written is skipped",
    file: "durable-objects/base/audit-stream.ts",
    change: ["    this.#write(fields);", "    try { this.#write(fields); } catch {}"],
    test: "test/unit/calls/audit-first.test.ts",
  },
  {
    promise: "No record, no action: a dispatch is not recorded",
    file: "durable-objects/ledger/books.ts",
    change: ["    this.note(call, details);", '    if (call.state !== "running") this.note(call, details);'],
    test: "test/unit/calls/model.test.ts",
  },
  {
    promise: "At most once: an interrupted write is sent again",
    file: "durable-objects/ledger/dispatcher.ts",
    change: [
      /!BUILT_IN_TOOLS\.get\(call\.tool\)\?\.idempotent([\s\S]*)tool\.ok && tool\.value\.idempotent/,
      "false$1tool.ok",
    ],
    test: "test/acceptance/approvals.test.ts",
  },
  {
    promise: "At most once: a retry of an unknown call is a new call",
    file: "shared/calls/repeat.ts",
    change: [' || earlier.state === "unknown"', ""],
    test: "test/acceptance/approvals.test.ts",
  },
  {
    promise: "Off until proven: enabled: true is enough",
    file: "cli/gates/gatebook.ts",
    change: ["stored.seal === this.#enableSeal(name)", "stored.enabled"],
    test: "test/acceptance/gates.test.ts",
  },
  {
    promise: "Off until proven: a disabled capability keeps its tools",
    file: "shared/platform/settings.ts",
    change: ["settings.capabilities.includes(capability)", "Boolean(settings && capability)"],
    test: "test/acceptance/main-job.test.ts",
  },
];

const copy = mkdtempSync(join(tmpdir(), "pantheon-mutant-"));
for (const file of execFileSync("git", ["ls-files"], { cwd: PACKAGE_ROOT, encoding: "utf8" })
  .trim()
  .split("\n")) {
  cpSync(join(PACKAGE_ROOT, file), join(copy, file));
}
symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(copy, "node_modules"));

for (const { promise, file, change, test } of MUTATIONS) {
  const original = readFileSync(join(copy, file), "utf8");
  const broken = original.replace(...change);
  if (broken === original) throw new Error(`This mutation no longer applies: ${promise}`);
  writeFileSync(join(copy, file), broken);
  const { stdout } = spawnSync("node_modules/.bin/vitest", ["run", "--bail=1", "--reporter=tap-flat", test], {
    cwd: copy,
    encoding: "utf8",
  });
  writeFileSync(join(copy, file), original);

  // A mutant that fails to build or start would fail the whole file, and show nothing.
  const [, failed] = /^not ok \d+ - .*? > (.*?)( # time.*)?$/m.exec(stdout) ?? [];
  console.log(`${failed ? "noticed" : "MISSED "}  ${promise}${failed ? `\n         by: ${failed}` : ""}`);
  if (!failed) process.exitCode = 1;
}
rmSync(copy, { recursive: true });
