import type { Layout, Rows, Table } from "../../shared/platform/steward.ts";

const COPY = "copy_of_table_";
const ROWS_PER_PAGE = 5000;
const CHARACTERS_PER_PAGE = 1_000_000;

/** What FTS5 keeps for itself beside each of its tables. */
const SHADOWS = ["data", "idx", "content", "docsize", "config"];

type Definition = Layout["definitions"][number];
type Cell = string | number | null | { base64: string };

function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

function isVirtual({ sql }: Definition): boolean {
  return /^CREATE VIRTUAL/i.test(sql);
}

function isFullText({ sql }: Definition): boolean {
  return /\bUSING\s+fts5\s*\(/i.test(sql);
}

/** An FTS5 table that indexes another table's text has no rows of its own. */
function isRebuilt(definition: Definition): boolean {
  return isFullText(definition) && /\bcontent\s*=/i.test(definition.sql);
}

/** Other virtual tables, such as `fts5vocab`, are only views. */
function holdsRows(definition: Definition): boolean {
  return (
    definition.type === "table" &&
    (!isVirtual(definition) || (isFullText(definition) && !isRebuilt(definition)))
  );
}

function copyColumns({ columns }: Table): string[] {
  return columns.map((_, index) => `c${index}`);
}

/**
 * A second set of an object's tables. A backup freezes one in a single transaction and reads it at leisure.
 * A restore fills one at leisure and swaps it in, in a single transaction.
 */
export class TableCopies {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  freeze(): Layout {
    const definitions = this.#definitions();
    const hasCounters = this.#names().includes("sqlite_sequence");
    const sources = [
      ...definitions.filter(holdsRows),
      ...(hasCounters ? [{ name: "sqlite_sequence", sql: "" }] : []),
    ];
    const tables = sources.map(({ name, sql }) => {
      const declared = this.#sql.exec<{ name: string }>(`PRAGMA table_info(${quoted(name)})`).toArray();
      const columns = [
        ...(/\bWITHOUT\s+ROWID\b[^)]*$/i.test(sql) ? [] : ["rowid"]),
        ...declared.map(({ name }) => name),
      ];
      return { name, columns, rows: 0 };
    });
    const applied = this.#sql.exec("SELECT family, applied FROM migrations").raw();
    const layout = { migrations: Object.fromEntries(applied), definitions, tables };
    this.create(layout);
    for (const [index, table] of tables.entries()) {
      this.#sql.exec(
        `INSERT INTO ${COPY}${index} SELECT ${table.columns.map(quoted)} FROM ${quoted(table.name)}`,
      );
      table.rows = this.#count(index);
    }
    return layout;
  }

  /** The columns have no type, so that every value stays as it is. */
  create({ tables }: Layout): void {
    this.discard();
    for (const [index, table] of tables.entries())
      this.#sql.exec(`CREATE TABLE ${COPY}${index} (${copyColumns(table)})`);
  }

  read(table: number, offset: number): Rows {
    const rows: string[] = [];
    let characters = 0;
    const page = `SELECT * FROM ${COPY}${table} WHERE rowid > ? ORDER BY rowid LIMIT ${ROWS_PER_PAGE}`;
    // The cursor is read to its end or dropped before anything is awaited.
    for (const row of this.#sql.exec(page, offset).raw()) {
      const text = JSON.stringify(
        row.map((cell) =>
          cell instanceof ArrayBuffer ? { base64: Buffer.from(cell).toString("base64") } : cell,
        ),
      );
      rows.push(text);
      characters += text.length;
      if (characters >= CHARACTERS_PER_PAGE) break;
    }
    return { text: `[${rows}]`, count: rows.length };
  }

  write(table: number, text: string): void {
    for (const row of JSON.parse(text) as Cell[][]) {
      // A bound number is a float, and FTS5 has no column type to turn it back.
      const marks = row.map((cell) => (Number.isSafeInteger(cell) ? "CAST(? AS INTEGER)" : "?"));
      const cells = row.map((cell) =>
        cell && typeof cell === "object" ? Buffer.from(cell.base64, "base64") : cell,
      );
      this.#sql.exec(`INSERT INTO ${COPY}${table} VALUES (${marks})`, ...cells);
    }
  }

  isComplete({ tables }: Layout): boolean {
    return tables.every(({ rows }, index) => this.#count(index) === rows);
  }

  /** Replaces the whole database with the copy, in the layout that it had when it was frozen. */
  swapIn({ definitions, tables }: Layout): void {
    this.#sql.exec("PRAGMA defer_foreign_keys = ON");
    const present = this.#definitions();
    for (const type of ["trigger", "view", "table"]) {
      for (const { name } of present.filter((definition) => definition.type === type).reverse())
        this.#sql.exec(`DROP ${type} ${quoted(name)}`);
    }
    for (const { type, sql } of definitions) if (type !== "trigger") this.#sql.exec(sql);
    for (const [index, { name, columns }] of tables.entries()) {
      if (name === "sqlite_sequence") this.#sql.exec("DELETE FROM sqlite_sequence");
      this.#sql.exec(`INSERT INTO ${quoted(name)} (${columns.map(quoted)}) SELECT * FROM ${COPY}${index}`);
    }
    for (const { name, sql } of definitions.filter(isRebuilt)) {
      const isContentless = /\bcontent\s*=\s*(''|"")/i.test(sql);
      if (!isContentless) this.#sql.exec(`INSERT INTO ${quoted(name)} (${quoted(name)}) VALUES ('rebuild')`);
    }
    // Last, because what they did is already in the rows.
    for (const { type, sql } of definitions) if (type === "trigger") this.#sql.exec(sql);
    this.discard();
  }

  discard(): void {
    for (const name of this.#names()) if (name.startsWith(COPY)) this.#sql.exec(`DROP TABLE ${name}`);
  }

  #count(table: number): number {
    return this.#sql
      .exec<{ rows: number }>(`SELECT coalesce(max(rowid), 0) AS rows FROM ${COPY}${table}`)
      .one().rows;
  }

  #names(): string[] {
    const tables = this.#sql.exec<{ name: string }>("SELECT name FROM sqlite_master WHERE type = 'table'");
    return tables.toArray().map(({ name }) => name);
  }

  /** What migrations made, in the order they made it: nothing of SQLite's, the runtime's or our own copies. */
  #definitions(): Definition[] {
    const all = this.#sql
      .exec<Definition>("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")
      .toArray();
    const shadows = all
      .filter(isFullText)
      .flatMap(({ name }) => SHADOWS.map((suffix) => `${name}_${suffix}`));
    return all.filter(
      ({ name }) => !/^(sqlite_|_)/.test(name) && !name.startsWith(COPY) && !shadows.includes(name),
    );
  }
}
