import type { ConsoleSettings } from "../../../shared/console/settings.ts";
import { CONSOLE_TOKEN } from "../../../shared/identity/logins.ts";
import { heimdallBinding } from "../../../shared/platform/settings.ts";
import type { Plan } from "../plan.ts";

export default function planConsole(plan: Plan): void {
  const { owner, environments } = plan.manifest;
  const workloads = Object.keys(plan.manifest.workloads);
  const access = environments[plan.deployment.environment]?.access;
  const worker = plan.worker("console");

  worker.key(CONSOLE_TOKEN);
  worker.set<ConsoleSettings>({
    workloads,
    access: access && owner.email ? { ...access, ownerEmail: owner.email } : undefined,
  });
  worker.bind("LOGINS", plan.worker("core").name, "ConsoleLogins");
  for (const workload of workloads)
    worker.bind(heimdallBinding(workload), plan.heimdall(workload).name, "ConsoleDesk");
}
