import { ok } from "../../shared/errors/result.ts";
import type { PageSource } from "../../shared/knowledge/page.ts";
import { MAIN, type ObjectEnv } from "../base/pantheon-object.ts";
import type { Pages } from "../pages/pages.ts";

const EMBEDDED_BATCH = 500;

export interface IndexEnv extends ObjectEnv {
  PAGES: DurableObjectNamespace<Pages>;
}

export function embeddedSource({ PAGES }: IndexEnv): PageSource {
  return {
    batch: EMBEDDED_BATCH,
    survey: async (cursor) => ok(await PAGES.getByName(MAIN).survey(cursor)),
    read: async (pageIds) => ok(await PAGES.getByName(MAIN).read(pageIds)),
  };
}
