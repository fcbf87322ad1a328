import { DurableObject } from "cloudflare:workers";
import { COMMON_MIGRATIONS } from "../../migrations/common/index.ts";
import type { AuditIntakeService, Restore } from "../../shared/audit/service.ts";
import type { Result } from "../../shared/errors/result.ts";
import { type Bindings, builtSettings, type Settings } from "../../shared/platform/settings.ts";
import type { CopyStep, Layout, ObjectState, Rows } from "../../shared/platform/steward.ts";
import { AuditStream } from "./audit-stream.ts";
import { Copier } from "./copier.ts";
import { SqlMemory } from "./memory.ts";
import { migrate } from "./migrate.ts";
import { Outbox } from "./outbox.ts";

export interface ObjectEnv extends Bindings {
  AUDIT: AuditIntakeService;
}

/** The name of an object of which its Worker has just one. */
export const MAIN = "main";

/** What every object has: migrations, an outbox on its alarm, and an audit stream. */
export class PantheonObject<
  Slice extends Settings = Settings,
  Env extends ObjectEnv = ObjectEnv,
> extends DurableObject<Env> {
  // Fields, not methods: every method of an object can be called over RPC.
  protected readonly settings: Slice = builtSettings<Slice>();
  protected readonly sql: SqlStorage = this.ctx.storage.sql;
  protected readonly memory: SqlMemory = new SqlMemory(this.sql);
  protected readonly outbox: Outbox = new Outbox(this.ctx.storage);
  protected readonly audit: AuditStream;
  /** Whether a restore would overwrite something of the user's: a call, a draft, a capture, a conversation. */
  protected holdsWork: () => boolean = () => false;
  /** Runs in the transaction that restores this object's tables, to end any authority that they held. */
  protected afterRestore: () => void = () => {};
  /** Whether a backup or a restore is under way. */
  protected readonly isBeingCopied = (): boolean => this.#copier.copy !== undefined;
  readonly #copier: Copier;

  /** `kind` names the audit stream, together with the Worker and the object's own name. */
  constructor(ctx: DurableObjectState, env: Env, kind: string, migrations: string[]) {
    super(ctx, env);
    migrate(ctx.storage, "common", COMMON_MIGRATIONS);
    migrate(ctx.storage, "own", migrations);

    let stream = this.memory.get<string>("audit-stream");
    if (stream === undefined) {
      stream = [this.settings.worker, kind, ...(ctx.id.name === MAIN ? [] : [ctx.id.name])].join("/");
      this.memory.set("audit-stream", stream);
    }
    const { sql, memory, outbox } = this;
    this.audit = new AuditStream({
      name: stream,
      ownerPseudonym: this.settings.owner.pseudonym,
      retentionMs: this.settings.retention.records,
      sql,
      memory,
      outbox,
      intake: env.AUDIT,
    });
    this.#copier = new Copier({
      storage: ctx.storage,
      memory,
      outbox,
      audit: this.audit,
      migrations: { common: COMMON_MIGRATIONS, own: migrations },
      holdsWork: () => this.holdsWork(),
      afterRestore: () => this.afterRestore(),
    });
  }

  override async alarm(): Promise<void> {
    this.outbox.runDue();
  }

  flushAudit(): Promise<void> {
    return this.audit.flush();
  }

  copyState(): ObjectState {
    return { holdsWork: this.holdsWork(), restoredIn: this.memory.get<Restore>("restore")?.epoch };
  }

  async copyStep(step: CopyStep): Promise<Result<Layout | Rows | null>> {
    const take = (): Result<Layout | Rows | null> =>
      this.ctx.storage.transactionSync(() => this.#copier.take(step));
    if (!("restore" in step)) {
      const taken = take();
      // The archive is frozen last, so it holds every record that the other frozen objects do.
      if (step.step === "freeze") await this.audit.flush();
      return taken;
    }
    // All that this instance remembers, and every job that it runs, belongs to the data it had before. So it
    // resets itself, as the runtime also does if the callback throws.
    return this.ctx.blockConcurrencyWhile(async () => {
      const taken = take();
      if (!taken.ok) return taken;
      await this.ctx.storage.sync();
      this.ctx.abort("Restored from a backup.");
      return taken;
    });
  }
}
