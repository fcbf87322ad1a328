import type {
  AffineSettings,
  ConsoleKnowledgeSettings,
  MimirSettings,
  WorkloadKnowledgeSettings,
} from "../../../shared/knowledge/settings.ts";
import type { AffineIdentity } from "../../../shared/manifest/knowledge.ts";
import { keepInStep } from "../../knowledge/follow.ts";
import type { Plan } from "../plan.ts";
import type { WorkerPlan } from "../worker-plan.ts";

export default function planKnowledge(plan: Plan): void {
  if (!plan.manifest.knowledge) return;
  const { pages, search, namespace, reindex_every } = plan.manifest.knowledge;
  const affineFor = (worker: WorkerPlan, key: string, entry?: AffineIdentity): AffineSettings | undefined =>
    pages.type === "affine" && entry
      ? { upstream: worker.reach(key, entry), user: entry.user, workspace: pages.workspace, namespace }
      : undefined;

  const mimir = plan.worker("mimir");
  mimir.probed = pages.type === "affine" || search.type === "mem0";
  mimir.set<MimirSettings>({
    affine: affineFor(mimir, "knowledge.pages", pages.type === "affine" ? pages : undefined),
    mem0: search.type === "mem0" ? mimir.reach("knowledge.search", search) : undefined,
    namespace,
    reindexEveryMs: reindex_every,
  });
  plan.worker("console").bind("LIBRARIAN", mimir.name, "Librarian");
  plan.worker("console").set<ConsoleKnowledgeSettings>({ hasKnowledge: true });

  for (const name of plan.workloadsUsing("mimir")) {
    const heimdall = plan.heimdall(name);
    heimdall.bind("MIMIR", mimir.name, "Knowledge");
    const affine = affineFor(heimdall, `workloads.${name}.affine`, plan.manifest.workloads[name]?.affine);
    heimdall.set<WorkloadKnowledgeSettings>({ affine });
  }

  if (plan.isOn("knowledge-read"))
    plan.onStart.push((started) => keepInStep(plan.deployment, started, plan.isOn("index")));
  plan.leavesHome.push(
    pages.type === "affine"
      ? "The text of your canonical AFFiNE pages, as index chunks, and the diffs of changes are stored at Cloudflare."
      : "Your notes and their search index are stored at Cloudflare.",
  );
  if (search.type === "mem0")
    plan.leavesHome.push("Mem0 hands each chunk and query to its embedder, which by default is OpenAI's.");
}
