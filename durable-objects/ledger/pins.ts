import type { ToolDefinition } from "../../shared/tools/connector.ts";

export interface Pin {
  pinnedHash: string;
  /** Null if the upstream did not offer the tool when it was last asked. */
  seenHash: string | null;
}

export interface Change {
  connector: string;
  name: string;
  hash: string;
  seenAtMs: number;
  pinned: ToolDefinition;
  seen: ToolDefinition;
}

function textOf({ name, description, inputSchema }: ToolDefinition): string {
  return JSON.stringify({ name, description, inputSchema });
}

/** Each upstream tool's pinned definition, by connector and the upstream's own name for it. */
export class Pins {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Hashes only. A definition is read when its tool is first used. */
  of(connector: string, names: string[]): Map<string, Pin> {
    const rows = this.#sql.exec<{ name: string; pinnedHash: string; seenHash: string | null }>(
      `SELECT name, pinned_hash AS pinnedHash, seen_hash AS seenHash FROM pins
       WHERE connector = ? AND name IN (SELECT value FROM json_each(?))`,
      connector,
      JSON.stringify(names),
    );
    return new Map(rows.toArray().map(({ name, ...pin }) => [name, pin]));
  }

  definition(connector: string, name: string): ToolDefinition {
    const select = "SELECT pinned FROM pins WHERE connector = ? AND name = ?";
    return JSON.parse(this.#sql.exec<{ pinned: string }>(select, connector, name).one().pinned);
  }

  add(connector: string, definition: ToolDefinition, hash: string): void {
    const insert = "INSERT INTO pins VALUES (?1, ?2, ?3, ?3, ?4, ?5, NULL)";
    this.#sql.exec(insert, connector, definition.name, hash, Date.now(), textOf(definition));
  }

  saw(connector: string, name: string, definition: ToolDefinition | undefined, hash: string | null): void {
    this.#sql.exec(
      `UPDATE pins SET seen_hash = ?3, seen_at = ?4, seen = iif(pinned_hash <> ?3, ?5, NULL)
       WHERE connector = ?1 AND name = ?2`,
      connector,
      name,
      hash,
      Date.now(),
      definition ? textOf(definition) : null,
    );
  }

  /** False if the definition that waits is not the one with this hash. */
  accept(connector: string, name: string, hash: string): boolean {
    const update = `UPDATE pins SET pinned = seen, pinned_hash = seen_hash, seen = NULL
      WHERE connector = ? AND name = ? AND seen_hash = ? AND seen IS NOT NULL`;
    return this.#sql.exec(update, connector, name, hash).rowsWritten > 0;
  }

  changes(): Change[] {
    return this.#sql
      .exec<{
        connector: string;
        name: string;
        hash: string;
        seenAtMs: number;
        pinned: string;
        seen: string;
      }>(
        "SELECT connector, name, seen_hash AS hash, seen_at AS seenAtMs, pinned, seen FROM pins WHERE seen IS NOT NULL",
      )
      .toArray()
      .map((row) => ({ ...row, pinned: JSON.parse(row.pinned), seen: JSON.parse(row.seen) }));
  }
}
