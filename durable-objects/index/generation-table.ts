import type { Generation } from "../../shared/knowledge/indexing/generation.ts";
import type { Memory } from "../../shared/tools/connector.ts";

const RECORDS_KEPT = 20;

interface Pointer {
  active?: string;
  previous?: string;
}

type Row = { generation_id: string; back_end: string; status: string; record: string };

/** Generations, and the one pointer that says which is active and which came before it. */
export class GenerationTable {
  readonly #sql: SqlStorage;
  readonly #memory: Memory;
  readonly #backEnd: string;
  readonly #members = new Map<string, Set<number>>();

  constructor(sql: SqlStorage, memory: Memory, backEnd: string) {
    this.#sql = sql;
    this.#memory = memory;
    this.#backEnd = backEnd;
  }

  /** A generation that another back end holds can neither serve nor be restored. */
  get pointer(): Pointer {
    const { backEnd, ...pointer } = this.#memory.get<Pointer & { backEnd: string }>("pointer") ?? {};
    return backEnd === this.#backEnd ? pointer : {};
  }

  /** Whatever it no longer points to is retired. */
  point(pointer: Pointer): void {
    this.#memory.set("pointer", { ...pointer, backEnd: this.#backEnd });
    this.#sql.exec(
      `UPDATE generations SET status = iif(generation_id IN (?1, ?2), 'kept', 'retired')
       WHERE status = 'kept' OR generation_id = ?1`,
      pointer.active ?? "",
      pointer.previous ?? "",
    );
  }

  /** Newest first. */
  all(): Generation[] {
    const { active } = this.pointer;
    return this.#sql
      .exec<Row>("SELECT generation_id, status, record FROM generations ORDER BY sequence DESC")
      .toArray()
      .map(({ generation_id, status, record }) => ({
        ...JSON.parse(record),
        status: status !== "kept" ? status : generation_id === active ? "active" : "previous",
      }));
  }

  find(generationId: string | undefined): Generation | undefined {
    return this.all().find(({ generation_id }) => generation_id === generationId);
  }

  save(record: Generation, members: number[] | null = null): void {
    this.#sql.exec(
      `INSERT INTO generations VALUES (NULL, ?, ?, ?, ?, ?)
       ON CONFLICT (generation_id) DO UPDATE SET status = excluded.status, record = excluded.record`,
      record.generation_id,
      this.#backEnd,
      record.status,
      JSON.stringify(record),
      members && JSON.stringify(members),
    );
  }

  members(generationId: string): Set<number> {
    let members = this.#members.get(generationId);
    if (!members) {
      const listed = "SELECT members FROM generations WHERE generation_id = ?";
      const [row] = this.#sql.exec<{ members: string | null }>(listed, generationId).toArray();
      members = new Set(JSON.parse(row?.members ?? "[]"));
      this.#members.set(generationId, members);
    }
    return members;
  }

  /** A failed or retired generation that has yet to be removed, and whether today's back end holds it. */
  nextToRemove(): { generationId: string; isHeld: boolean } | undefined {
    const [row] = this.#sql
      .exec<Row>(
        "SELECT generation_id, back_end FROM generations WHERE status IN ('failed', 'retired') AND members NOT NULL",
      )
      .toArray();
    return row && { generationId: row.generation_id, isHeld: row.back_end === this.#backEnd };
  }

  markRemoved(generationId: string): void {
    this.#members.delete(generationId);
    this.#sql.exec("UPDATE generations SET members = NULL WHERE generation_id = ?", generationId);
  }

  trimHistory(): void {
    this.#sql.exec(
      `DELETE FROM generations WHERE members IS NULL
       AND sequence <= (SELECT max(sequence) FROM generations) - ${RECORDS_KEPT}`,
    );
  }

  forget(): void {
    this.#members.clear();
  }
}
