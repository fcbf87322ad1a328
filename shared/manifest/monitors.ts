import * as z from "zod";
import { type MonitorDefinition, RETRIEVAL_PROFILES } from "../monitors/monitor.ts";
import { isCssSelector, isJsonPointer } from "../monitors/profiles/selectors.ts";
import { CRON_ADVICE } from "../platform/cron.ts";
import { MINUTE_MS } from "../platform/time.ts";
import { secretNamesOf } from "../platform/upstream.ts";
import {
  CronPattern,
  HttpUrl,
  Name,
  PositiveDuration,
  type Problem,
  Timezone,
  upstreamFields,
  word,
} from "./fields.ts";
import type { Manifest } from "./manifest.ts";

const MAX_MONITORS = 500;
const MIB = 1024 * 1024;

const Selector = z
  .string({ error: "write a selector in quotes: without them, YAML takes # for a comment" })
  .trim()
  .refine(
    (selector) => isJsonPointer(selector) || isCssSelector(selector),
    "write a CSS selector like main .hours, or a JSON Pointer like /items/*/views",
  );

const Selectors = z
  .preprocess((input) => (Array.isArray(input) ? input : [input]), z.array(Selector).max(50))
  .default([]);

/** Five fields cannot say more often than once a minute, which is what bounds a schedule. */
const BOUNDED = /^(\S+(\s+\S+){4}|@[a-z]+)$/i;

const Schedule = CronPattern.refine((schedule) => BOUNDED.test(schedule), CRON_ADVICE);

function isEncoding(label: string): boolean {
  try {
    return new TextDecoder(label).encoding !== "";
  } catch {
    return false;
  }
}

export const MonitorEntry = z.strictObject({
  schema: z.literal("pantheon.monitor.v1").default("pantheon.monitor.v1"),
  monitor_id: z.string().optional().describe("The key that it stands under; it may be left out"),
  source: HttpUrl,
  schedule: Schedule.optional().describe("Five cron fields. Without it, only captures.run checks the source"),
  timezone: Timezone,
  retrieval_profile: word(RETRIEVAL_PROFILES).default("auto"),
  maximum_bytes: z
    .int()
    .min(1)
    .max(8 * MIB)
    .default(MIB)
    .describe("Counted after decompression"),
  change_policy: word(["content-hash"]).default("content-hash"),
  enabled: z.boolean().default(false),
  select: Selectors.describe("The parts that count: CSS selectors for HTML, JSON Pointers for JSON"),
  ignore: Selectors.describe("The parts that do not"),
  links: z.boolean().default(false).describe("Whether the addresses of a page's links are content"),
  charset: z.string().refine(isEncoding, "name an encoding, like windows-1251").optional(),
  redirect_hosts: z
    .array(z.hostname("write a host name alone, like www.example.com").toLowerCase())
    .default([])
    .describe("The hosts, besides its own, to which the source may redirect"),
  timeout: PositiveDuration.refine((ms) => ms <= MINUTE_MS, "must be 60s or less").prefault("20s"),
  alert_after: z.int().min(1).default(3).describe("How many failures in a row the owner is told of"),
});

export const monitorFields = {
  monitors: z
    .record(Name, MonitorEntry)
    .refine((monitors) => Object.keys(monitors).length <= MAX_MONITORS, `list up to ${MAX_MONITORS} monitors`)
    .default({}),
  capture_webhook: z
    .strictObject(upstreamFields)
    .optional()
    .describe("Where each pantheon.capture-ready.v1 is pushed, such as an n8n Webhook node"),
};

export function monitorsOf({ monitors }: Pick<Manifest, "monitors">): MonitorDefinition[] {
  return Object.entries(monitors).map(([monitor_id, entry]) => ({ ...entry, monitor_id }));
}

function* entryProblems(id: string, entry: z.output<typeof MonitorEntry>): Generator<Problem> {
  if ((entry.monitor_id ?? id) !== id)
    yield { path: ["monitors", id, "monitor_id"], message: `it differs from the key "${id}". Remove it.` };

  const selectors = [...entry.select, ...entry.ignore];
  const kinds = new Set(selectors.map((selector) => (isJsonPointer(selector) ? "json" : "html")));
  if (entry.retrieval_profile !== "auto") kinds.add(entry.retrieval_profile as never);
  if (kinds.size > 1) {
    const message =
      "`select` and `ignore` take CSS selectors under the html profile, JSON Pointers under json, and nothing under the others.";
    yield { path: ["monitors", id, entry.select.length > 0 ? "select" : "ignore"], message };
  }
}

export function monitorProblems({ monitors, capture_webhook }: Manifest): Problem[] {
  const problems = Object.entries(monitors).flatMap(([id, entry]) => [...entryProblems(id, entry)]);
  if (capture_webhook && secretNamesOf(capture_webhook).length === 0) {
    const message = "the push must be authenticated. Name a `secret`, or a secret header under `headers`.";
    problems.push({ path: ["capture_webhook"], message });
  }
  return problems;
}
