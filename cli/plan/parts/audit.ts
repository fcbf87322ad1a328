import { type ArchiveSettings, COPY_KEY, SIGNING_KEY } from "../../../shared/audit/settings.ts";
import { hmac } from "../../../shared/crypto/hash.ts";
import { BACKUP_KEY } from "../../backup/keys.ts";
import type { Plan } from "../plan.ts";
import { PSEUDONYM_KEY } from "../render.ts";

export default function planAudit(plan: Plan): void {
  const { keys } = plan.deployment;
  const { grafana, digest } = plan.manifest.audit;
  const core = plan.worker("core");

  core.key(SIGNING_KEY);
  core.set<ArchiveSettings>({ digestEveryMs: digest });
  // No Worker gets it. It is made now so that a copy of the keys file, however early, opens every backup.
  keys.get(BACKUP_KEY);
  if (plan.manifest.signal) core.bind("OWNER", core.name, "OwnerMessages");
  plan.worker("console").bind("AUDIT_READER", core.name, "AuditReader");
  plan.worker("console").bind("AUDIT_EPOCHS", core.name, "AuditEpochs");
  plan.leavesHome.push("The audit log is stored at Cloudflare. It holds ids and hashes, and no content.");

  if (!grafana) return;
  const { user, labels } = grafana;
  core.set<ArchiveSettings>({ grafana: { upstream: core.reach("audit.grafana", grafana), user, labels } });
  core.secrets.set(COPY_KEY, hmac(keys.get(PSEUDONYM_KEY), "audit copy"));
  plan.leavesHome.push("Grafana is sent each audit record's time, workload, tool and outcome.");
}
