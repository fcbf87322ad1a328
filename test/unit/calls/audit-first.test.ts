import { runInDurableObject } from "cloudflare:test";
import { expect, it, vi } from "vitest";
import { freshLedger } from "../ledger.ts";

const BREAK_AUDIT =
  "CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'disk full'); END";

const exec = (stub, sql) => runInDurableObject(stub(), (_, state) => state.storage.sql.exec(sql).toArray());

it.each([{ risk: "read" }, { risk: "low", decision: "allow" }])(
  "dispatches no allowed $risk call whose audit record cannot be written",
  async (entry) => {
    const { stub, send, effects } = await freshLedger(entry);
    await stub().tools();
    await exec(stub, BREAK_AUDIT);

    for (const via of ["http", "mcp"]) {
      expect(await send({ to: "sam" }, { via }).then(() => "answered", String)).toContain("disk full");
    }

    expect(effects).toEqual([]);
    expect(await exec(stub, "SELECT id FROM calls")).toEqual([]);
  },
);

it("keeps an approved call waiting until its dispatch can be recorded", async () => {
  const { stub, send, effects } = await freshLedger();
  const { approval_id } = (await send({ to: "sam" })).body.approval;
  await exec(stub, BREAK_AUDIT.replace("BEGIN", "WHEN new.line LIKE '%tool.dispatched%' BEGIN"));

  await stub().decide({ approval_id, decision: "approve_once", via: "webui" });
  await vi.waitUntil(
    async () => (await exec(stub, "SELECT 1 FROM jobs WHERE kind = 'run' AND attempts > 0")).length,
    10_000,
  );
  expect(effects).toEqual([]);

  await exec(stub, "DROP TRIGGER broken");
  await vi.waitUntil(() => effects.length > 0, 10_000);
  expect(effects).toEqual([{ to: "sam" }]);
});
