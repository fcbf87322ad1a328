import type { Plan } from "../plan.ts";

export default function planAudit(plan: Plan): void {
  plan.worker("console").bind("AUDIT_READER", "core", "AuditReader");
  plan.leavesHome.push("The audit log is stored at Cloudflare. It holds ids and hashes, and no content.");
}
