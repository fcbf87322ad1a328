import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { writeWhole } from "../../cli/files.ts";
import { PACKAGE_ROOT } from "../../cli/package.ts";
import { tempFolder } from "../support/cli.ts";

it.each([
  ["shared/calls/x.ts", "../../cli/main.ts", false],
  ["shared/calls/x.ts", "../../durable-objects/ledger/ledger.ts", false],
  ["durable-objects/ledger/x.ts", "../../workers/core/env.ts", false],
  ["workers/heimdall/x.ts", "../core/env.ts", false],
  ["workers/console/audit/x.ts", "../../core/env.ts", false],
  ["workers/heimdall/x.ts", "../../migrations/ledger/index.ts", false],
  ["cli/commands/x.ts", "../../durable-objects/ledger/ledger.ts", false],
  ["workers/console/audit/x.ts", "../../../shared/calls/call.ts", true],
  ["durable-objects/ledger/x.ts", "../../migrations/ledger/index.ts", true],
])("the linter says of %s importing %s: %s", (file, target, isAllowed) => {
  const cwd = tempFolder();
  cpSync(join(PACKAGE_ROOT, "biome.json"), join(cwd, "biome.json"));
  writeWhole(join(cwd, file), `import { x } from "${target}";\n\nexport const y = x;\n`);

  const { stderr, status } = spawnSync(
    join(PACKAGE_ROOT, "node_modules/.bin/biome"),
    ["lint", "--vcs-enabled=false", file],
    { cwd, encoding: "utf8" },
  );
  expect([status === 0, stderr.includes("noRestrictedImports")]).toEqual([isAllowed, !isAllowed]);
});
