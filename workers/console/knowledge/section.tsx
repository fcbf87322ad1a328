import { Hono } from "hono";
import type { ConsoleKnowledgeSettings } from "../../../shared/knowledge/settings.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { isEnabled } from "../../../shared/platform/settings.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import type { App, Attention, Env, Section } from "../context.ts";
import { draftPath, draftRoutes } from "./drafts.tsx";
import { indexRoutes } from "./generations.tsx";
import { isOn, librarianOf } from "./librarian.ts";
import { pageRoutes } from "./pages.ts";

async function waitingDrafts(env: Env): Promise<Attention[]> {
  const drafts = isOn(env, "drafts") ? await librarianOf(env).drafts(envelope(null)) : [];
  return drafts.map((draft) => ({
    kind: "Draft",
    title: reveal(draft.title),
    detail: `${draft.type}, by ${draft.workload}${draft.trust ? ", from the web" : ""}`,
    href: draftPath(draft),
  }));
}

async function failedBuild(env: Env): Promise<Attention[]> {
  const status = isOn(env, "index") ? await librarianOf(env).status(envelope({ waitMs: 0 })) : undefined;
  const [problem] = status?.last?.generation.problems ?? [];
  return problem
    ? [{ kind: "Index", title: "The last build failed", detail: reveal(problem), href: "/index" }]
    : [];
}

export const knowledge: Section = {
  routes: new Hono<App>().route("/", draftRoutes).route("/", indexRoutes).route("/", pageRoutes),
  link(settings: ConsoleKnowledgeSettings) {
    if (!settings.hasKnowledge) return undefined;
    if (isEnabled(settings, "drafts")) return { href: "/drafts", label: "Drafts" };
    return isEnabled(settings, "index") ? { href: "/index", label: "Index" } : undefined;
  },
  attention: async (env) => (await Promise.all([failedBuild(env), waitingDrafts(env)])).flat(),
};
