/** Applies the scripts that this object has not seen. A released script is never edited, only followed. */
export function migrate(storage: DurableObjectStorage, family: "common" | "own", scripts: string[]): void {
  const { sql } = storage;
  storage.transactionSync(() => {
    sql.exec(
      "CREATE TABLE IF NOT EXISTS migrations (family TEXT PRIMARY KEY, applied INTEGER NOT NULL) STRICT",
    );
    const [row] = sql.exec<{ applied: number }>("SELECT applied FROM migrations WHERE family = ?", family);
    const applied = row?.applied ?? 0;
    if (applied > scripts.length) throw new Error("This data was written by a newer version of Pantheon.");
    if (applied === scripts.length) return;
    for (const script of scripts.slice(applied)) sql.exec(script);
    sql.exec("INSERT OR REPLACE INTO migrations VALUES (?, ?)", family, scripts.length);
  });
}
