import * as z from "zod";
import { PageMetadata } from "../knowledge/conventions.ts";
import { type Problem, word } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const knowledgeFields = {
  knowledge: z
    .strictObject({
      pages: z
        .strictObject({
          type: word(["embedded"]).default("embedded"),
          import: z.string().optional().describe("A folder of Markdown, relative to the manifest"),
          defaults: z.strictObject(PageMetadata.shape).partial().default({}),
        })
        .prefault({}),
      search: z.strictObject({ type: word(["embedded"]).default("embedded") }).prefault({}),
    })
    .optional(),
};

export const workloadKnowledgeFields = {};

export function knowledgeProblems(manifest: Manifest): Problem[] {
  if (manifest.knowledge) return [];
  return Object.entries(manifest.workloads).flatMap(([workload, { tools }]) =>
    Object.keys(tools)
      .filter((tool) => tool.startsWith("mimir.") && !tools[tool]?.connector)
      .map((tool) => ({
        path: ["workloads", workload, "tools", tool],
        message: "this tool needs pages: add `knowledge: { pages: { type: embedded } }`",
      })),
  );
}
