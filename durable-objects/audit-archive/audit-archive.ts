import { AUDIT_ARCHIVE_MIGRATIONS } from "../../migrations/audit-archive/index.ts";
import type { AuditPage, Shipment } from "../../shared/audit/service.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";

/** Every stream's records, in the order they arrived. */
export class AuditArchive extends PantheonObject {
  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "archive", AUDIT_ARCHIVE_MIGRATIONS);
  }

  append({ stream, firstSequence, lines }: Shipment): Result<number> {
    const newest = "SELECT coalesce(max(last_sequence), 0) AS held FROM segments WHERE stream = ?";
    const { held } = this.sql.exec<{ held: number }>(newest, stream).one();
    const fresh = firstSequence > held + 1 ? [] : lines.slice(held + 1 - firstSequence);
    if (fresh.length > 0) {
      const insert = "INSERT INTO segments (stream, last_sequence, lines) VALUES (?, ?, ?)";
      this.sql.exec(insert, stream, held + fresh.length, fresh.join("\n"));
    }
    return ok(held + fresh.length);
  }

  page(after: number): AuditPage {
    const rows = this.sql
      .exec<{ id: number; lines: string }>(
        "SELECT id, lines FROM segments WHERE id > ? ORDER BY id LIMIT 10",
        after,
      )
      .toArray();
    return { text: rows.map(({ lines }) => `${lines}\n`).join(""), next: rows.at(-1)?.id ?? null };
  }

  mentioning(ids: string[]): string[] {
    const quoted = ids.map((id) => JSON.stringify(id));
    const segments = this.sql.exec<{ lines: string }>(
      "SELECT lines FROM segments WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lines, value)) ORDER BY id",
      JSON.stringify(quoted),
    );
    return [...segments].flatMap(({ lines }) =>
      lines.split("\n").filter((line) => quoted.some((id) => line.includes(id))),
    );
  }
}
