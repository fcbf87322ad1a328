import type { Restore } from "../../shared/audit/service.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import type { CopyStep, Layout, Rows } from "../../shared/platform/steward.ts";
import { DAY_MS } from "../../shared/platform/time.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { AuditStream } from "./audit-stream.ts";
import { migrate } from "./migrate.ts";
import type { Outbox } from "./outbox.ts";
import { TableCopies } from "./table-copies.ts";

/** A copy that its command left behind is dropped after this long. */
const ABANDONED_MS = DAY_MS;

const OVERTAKEN = refuse(
  "conflict",
  "copy_replaced",
  "Another backup or restore has started since. Try again.",
);
const TOO_NEW = refuse("conflict", "newer_format", "The backup was written by a newer version of Pantheon.");
const INCOMPLETE = refuse("conflict", "incomplete", "Some of the backup's rows did not arrive.");
const HOLDS_WORK = refuse(
  "conflict",
  "holds_work",
  "This deployment holds work that a restore would overwrite.",
);

interface Parts {
  storage: DurableObjectStorage;
  memory: Memory;
  outbox: Outbox;
  audit: AuditStream;
  migrations: Record<"common" | "own", string[]>;
  holdsWork(): boolean;
  afterRestore(): void;
}

interface Copy {
  id: string;
  layout: Layout;
}

/** One object's part in a backup or a restore. Each step is one transaction. */
export class Copier {
  readonly #parts: Parts;
  readonly #tables: TableCopies;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = new TableCopies(parts.storage.sql);
    parts.outbox.handle("discard-copy", () => void this.#discard());
  }

  get copy(): Copy | undefined {
    return this.#parts.memory.get<Copy | null>("copy") ?? undefined;
  }

  take(step: CopyStep): Result<Layout | Rows | null> {
    if (step.step === "freeze") {
      this.#discard();
      return ok(this.#remember(step.id, this.#tables.freeze()));
    }
    if (step.step === "stage") return this.#stage(step.id, step.layout);
    if (step.step === "join") return this.#restore(step.restore);

    const { copy } = this;
    if (copy?.id !== step.id) return step.step === "discard" ? ok(null) : OVERTAKEN;
    if (step.step === "read") return ok(this.#tables.read(step.table, step.offset));
    if (step.step === "commit") return this.#restore(step.restore, copy.layout);
    if (step.step === "write") this.#tables.write(step.table, step.text);
    else this.#discard();
    return ok(null);
  }

  #stage(id: string, layout: Layout): Result {
    const known: Record<string, string[]> = this.#parts.migrations;
    if (Object.entries(layout.migrations).some(([family, applied]) => applied > (known[family]?.length ?? 0)))
      return TOO_NEW;
    this.#discard();
    this.#tables.create(layout);
    this.#remember(id, layout);
    return ok(null);
  }

  #restore(restore: Restore, layout?: Layout): Result {
    const { storage, memory, audit, migrations, holdsWork, afterRestore } = this.#parts;
    if (layout) {
      if (holdsWork()) return HOLDS_WORK;
      if (!this.#tables.isComplete(layout)) return INCOMPLETE;
      this.#tables.swapIn(layout);
      migrate(storage, "common", migrations.common);
      migrate(storage, "own", migrations.own);
    }
    memory.set("restore", restore);
    audit.openEpoch(restore.epoch);
    afterRestore();
    return ok(null);
  }

  #remember(id: string, layout: Layout): Layout {
    this.#parts.memory.set("copy", { id, layout });
    this.#parts.outbox.add("discard-copy", "", Date.now() + ABANDONED_MS);
    return layout;
  }

  #discard(): void {
    this.#tables.discard();
    this.#parts.memory.set("copy", null);
    this.#parts.outbox.cancel("discard-copy", "");
  }
}
