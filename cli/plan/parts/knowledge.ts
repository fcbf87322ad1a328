import { importNotes } from "../../knowledge/import.ts";
import type { Plan } from "../plan.ts";

export default function planKnowledge(plan: Plan): void {
  if (!plan.manifest.knowledge) return;
  const mimir = plan.worker("mimir");
  plan.worker("console").bind("LIBRARIAN", mimir.name, "Librarian");
  for (const workload of plan.workloadsUsing("mimir"))
    plan.heimdall(workload).bind("MIMIR", mimir.name, "Knowledge");
  if (plan.isOn("knowledge-read")) plan.onStart.push(({ api }) => importNotes(plan.deployment, api));
  plan.leavesHome.push("Your notes and their search index are stored at Cloudflare.");
}
