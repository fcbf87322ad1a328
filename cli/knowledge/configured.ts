import { AFFINE_COMPONENT } from "../../shared/knowledge/affine/connector.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";

export function usesAffine({ knowledge }: Manifest): boolean {
  return knowledge?.pages.type === "affine";
}

export function pageComponents(manifest: Manifest): string[] {
  return usesAffine(manifest) ? [AFFINE_COMPONENT] : [];
}

export function pageConfiguration({ knowledge, workloads }: Manifest): unknown {
  if (knowledge?.pages.type !== "affine") return knowledge?.pages.type;
  return [
    knowledge.pages,
    Object.entries(workloads).flatMap(([name, { affine }]) => (affine ? [[name, affine]] : [])),
  ];
}

export function workloadsListing({ workloads }: Manifest, ...tools: string[]): string[] {
  return Object.keys(workloads).filter((name) => tools.some((tool) => workloads[name]?.tools[tool]));
}

export function writersOf(manifest: Manifest): string[] {
  return workloadsListing(manifest, "mimir.draft", "mimir.update", "mimir.supersede", "mimir.trash");
}

export function canEditPages(manifest: Manifest): boolean {
  return !usesAffine(manifest) || writersOf(manifest).length > 0;
}
