import { runInDurableObject } from "cloudflare:test";
import { expect, it } from "vitest";
import { AuditStream } from "../../../durable-objects/base/audit-stream.ts";
import { SqlMemory } from "../../../durable-objects/base/memory.ts";
import { TableCopies } from "../../../durable-objects/base/table-copies.ts";
import { GENESIS } from "../../../shared/audit/chain.ts";
import { continuation } from "../../../shared/audit/shipment.ts";
import { freshLedger } from "../ledger.ts";

const inside = async (work) =>
  runInDurableObject((await freshLedger()).stub(), (_, state) => work(state.storage));

const AWKWARD = `
  CREATE TABLE plain (anything, "odd ""name""" TEXT, doubled GENERATED ALWAYS AS (anything || anything));
  INSERT INTO plain (rowid, anything) VALUES (3, 1), (9, 1.5), (10, x'00ff'), (11, x''), (20, NULL), (21, 'a' || char(0) || '語');
  CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT) STRICT;
  INSERT INTO counted (text) VALUES ('grey heron'), ('gone'); DELETE FROM counted WHERE id = 2;
  CREATE TABLE child (id TEXT PRIMARY KEY, parent INTEGER REFERENCES counted ON DELETE CASCADE) WITHOUT ROWID;
  INSERT INTO child VALUES ('c', 1);
  CREATE VIRTUAL TABLE own USING fts5(text, page UNINDEXED);
  INSERT INTO own (rowid, text, page) VALUES (7, 'boiler service', 12);
  CREATE VIRTUAL TABLE outer_text USING fts5(text, content = counted, content_rowid = id);
  INSERT INTO outer_text (outer_text) VALUES ('rebuild');
  CREATE VIRTUAL TABLE words USING fts5vocab(own, row);
  CREATE TRIGGER indexed AFTER INSERT ON counted BEGIN INSERT INTO own (text) VALUES (new.text); END;`;

const QUESTIONS = [
  "SELECT rowid, typeof(anything), hex(anything), doubled FROM plain",
  "SELECT * FROM child",
  "SELECT rowid, page, typeof(page) FROM own WHERE own MATCH 'boiler'",
  "SELECT rowid FROM outer_text WHERE outer_text MATCH 'heron'",
  "INSERT INTO counted (text) VALUES ('next') RETURNING id",
  "SELECT term FROM words",
];

it("copies rowids, BLOBs, counters, full-text indexes and triggers into another object", async () => {
  const ask = (sql) => QUESTIONS.map((question) => sql.exec(question).toArray());
  const { layout, pages, answers } = await inside(({ sql }) => {
    sql.exec(AWKWARD);
    const copies = new TableCopies(sql);
    const layout = copies.freeze();
    const answers = ask(sql);
    return { layout, answers, pages: layout.tables.map((_, table) => copies.read(table, 0).text) };
  });

  const restored = await inside((storage) => {
    storage.sql.exec(AWKWARD);
    storage.sql.exec("INSERT INTO counted (text) VALUES ('overwritten'), ('too')");
    const copies = new TableCopies(storage.sql);
    copies.create(layout);
    for (const [table, text] of pages.entries()) copies.write(table, text);
    storage.transactionSync(() => copies.swapIn(layout));
    return ask(storage.sql);
  });

  expect(answers.map((rows) => rows.length)).toEqual([6, 1, 1, 1, 1, 3]);
  expect(restored).toEqual(answers);
});

it("refuses the layout of a newer version", async () => {
  const { stub } = await freshLedger();
  const { value: layout } = await stub().copyStep({ step: "freeze", id: "backup" });
  layout.migrations.own++;

  expect(await stub().copyStep({ step: "stage", id: "restore", layout })).toMatchObject({
    reason: "newer_format",
  });
});

it("ships each record once through a lost reply, and starts a new stream when core refuses the old one", () =>
  inside(async ({ sql }) => {
    const [archived, heads, breaks] = [[], {}, []];
    let losesReply = true;
    const intake = {
      async append({ payload }) {
        const { fresh, problem } = continuation(heads[payload.stream] ?? GENESIS, payload);
        if (problem) return { ok: false, reason: breaks.push(problem) && "chain_broken" };
        for (const { record } of fresh) heads[payload.stream] = archived[archived.push(record) - 1];
        if (losesReply) throw new Error("Network connection lost.");
        return { ok: true, value: heads[payload.stream].sequence };
      },
    };
    sql.exec("DELETE FROM audit; DELETE FROM jobs");
    const outbox = { handle() {}, add() {} };
    const stream = new AuditStream({
      name: "w/s",
      ownerPseudonym: "o",
      sql,
      memory: new SqlMemory(sql),
      outbox,
      intake,
    });
    const append = (event_type) => stream.append({ event_type, status: "success" });

    append("first");
    await expect(stream.flush()).rejects.toThrow("lost");
    losesReply = false;
    append("second");
    await stream.flush();
    append("deleted at its source");
    append("fourth");
    sql.exec("DELETE FROM audit WHERE sequence = 3");
    await stream.flush();

    expect(breaks).toEqual(["record 3 of w/s is missing or out of order"]);
    expect(archived).toMatchObject([
      { event_type: "first", stream: "w/s" },
      { event_type: "second", stream: "w/s" },
      { event_type: "fourth", stream: expect.stringMatching(/^w\/s@epoch_/), sequence: 1 },
    ]);
  }));
