import * as z from "zod";
import { type Problem, upstreamFields } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const channelFields = { hermes: z.strictObject(upstreamFields).optional() };

export function channelProblems(_manifest: Manifest): Problem[] {
  return [];
}
