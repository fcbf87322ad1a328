import type { Memory } from "../../shared/tools/connector.ts";

/** Single values that need no table of their own. */
export class SqlMemory implements Memory {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get<Value>(key: string): Value | undefined {
    const [row] = this.#sql.exec<{ value: string }>("SELECT value FROM memory WHERE key = ?", key).toArray();
    return row && JSON.parse(row.value);
  }

  set(key: string, value: unknown): void {
    this.#sql.exec("INSERT OR REPLACE INTO memory VALUES (?, ?)", key, JSON.stringify(value));
  }
}
