import { LOGINS_MIGRATIONS } from "../../migrations/logins/index.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { newSecret } from "../../shared/crypto/ids.ts";
import { LINK_LIFETIME_MS, SESSION_LIFETIME_MS, type Visit } from "../../shared/identity/logins.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";

type PassKind = "link" | "session";
type Pass = { browser_key_hash: string | null };

/** The console's one-time links and sessions, and the lock that shuts the owner's devices out. */
export class Logins extends PantheonObject {
  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "logins", LOGINS_MIGRATIONS);
    // Since the backup, a link may have been spent and a session shut out.
    this.afterRestore = () => void this.sql.exec("DELETE FROM passes");
  }

  newLink(): string {
    return this.#issue("link", LINK_LIFETIME_MS);
  }

  /** Spends a link's code on a session. */
  redeem(code: string): string | null {
    return this.ctx.storage.transactionSync(() => {
      if (!this.#live("link", code)) {
        this.audit.tally({ event_type: "authentication.failed", status: "refused", interface: "webui" });
        return null;
      }
      this.sql.exec("DELETE FROM passes WHERE hash = ?", sha256(code));
      this.audit.append({ event_type: "console.login", status: "success", interface: "webui" });
      return this.#issue("session", SESSION_LIFETIME_MS);
    });
  }

  /** The first key that a session shows is its browser's. From then on, the cookie alone changes nothing. */
  admits({ session, browserKey, isChange }: Visit): boolean {
    const pass = this.#live("session", session);
    if (!pass) return false;
    const shown = browserKey && sha256(browserKey);
    if (pass.browser_key_hash) return !isChange || pass.browser_key_hash === shown;
    if (shown) this.sql.exec("UPDATE passes SET browser_key_hash = ? WHERE hash = ?", shown, sha256(session));
    return true;
  }

  isLocked(): boolean {
    return this.memory.get<boolean>("locked") ?? false;
  }

  setLocked(locked: boolean): void {
    this.ctx.storage.transactionSync(() => {
      this.memory.set("locked", locked);
      // A session on the lost phone must not come back to life at unlock.
      if (locked) this.sql.exec("DELETE FROM passes");
      this.audit.append({ event_type: locked ? "logins.locked" : "logins.unlocked", status: "success" });
    });
  }

  #issue(kind: PassKind, lifetimeMs: number): string {
    const secret = newSecret();
    this.sql.exec("DELETE FROM passes WHERE expires_at <= ?", Date.now());
    this.sql.exec("INSERT INTO passes VALUES (?, ?, ?, NULL)", sha256(secret), kind, Date.now() + lifetimeMs);
    return secret;
  }

  #live(kind: PassKind, secret: string): Pass | undefined {
    const live = "SELECT browser_key_hash FROM passes WHERE hash = ? AND kind = ? AND expires_at > ?";
    return this.isLocked()
      ? undefined
      : this.sql.exec<Pass>(live, sha256(secret), kind, Date.now()).toArray()[0];
  }
}
