import * as z from "zod";
import type { Probe } from "../../calls/service.ts";
import { ok, type Result, refuse } from "../../errors/result.ts";
import { isObject } from "../../json/canonical.ts";
import type { Bindings } from "../../platform/settings.ts";
import { reach } from "../../platform/upstream.ts";
import { JsonApi, reading, UpstreamFailure } from "../json-api.ts";
import type { Component, HealthSuite } from "../settings.ts";
import { satisfies } from "./image.ts";
import { isSameCommit, type Observation, type Pin } from "./pin.ts";
import { isSameVersion } from "./versions.ts";

const NAME = "The health probe";

export const HealthCheck = z.object({ name: z.string(), passed: z.boolean(), detail: z.string() });
export type HealthCheck = z.infer<typeof HealthCheck>;

/** What should be running. Without a version, the image's digest alone says which one it is. */
export interface Target extends Pin {
  version?: string;
}

/** An upstream's word, if it is only a word: evidence goes to agents, and holds no free text. */
function token(text: string | null | undefined): string {
  return text && /^[\w.+-]{1,64}$/.test(text) ? text : "something unreadable";
}

/** Asks the component itself. */
export function probeApplication(
  { upstream, versionField }: NonNullable<HealthSuite["probe"]>,
  env: Bindings,
): Promise<Result<{ version?: string }>> {
  const send = reach(upstream, env);
  return reading(async () => {
    if (versionField === null) {
      const response = await send("").catch(() => undefined);
      await response?.body?.cancel();
      return response?.ok ? ok({}) : new UpstreamFailure(NAME, response?.status).refusal;
    }
    const version = versionField
      .split(".")
      .reduce(
        (value, key) => (isObject(value) ? value[key] : undefined),
        await new JsonApi(NAME, send).get("", z.unknown()),
      );
    return typeof version === "string"
      ? ok({ version: token(version.trim()) })
      : refuse("upstream_version_unsupported", "no_version", `${NAME} gave no "${versionField}".`);
  });
}

export function judgeProbe({ name, result }: Pick<Probe, "name" | "result">, target: Target): HealthCheck {
  if (!result.ok) return { name, passed: false, detail: result.message };
  const { version } = result.value;
  if (version === undefined) return { name, passed: true, detail: "answers" };
  const passed = target.version === undefined || isSameVersion(version, target.version);
  return { name, passed, detail: `reports ${token(version)}${passed ? "" : `, not ${target.version}`}` };
}

/** Komodo's own success ignores all of this. */
export function judgeStack(component: Component, seen: Result<Observation>, target: Target): HealthCheck[] {
  if (!seen.ok) return [{ name: "container", passed: false, detail: seen.message }];
  const { container, stack } = seen.value;
  if (!container) return [{ name: "container", passed: false, detail: "there is none" }];
  const { Status, Health } = container.State;
  const health = Health?.Status || "none";
  const hasImage = satisfies(container.Config.Image, target.image);
  const checks = [
    {
      name: "container",
      passed: Status === "running" && (health === "healthy" || health === "none"),
      detail: health === "none" ? token(Status) : `${token(Status)}, ${token(health)}`,
    },
    { name: "image", passed: hasImage, detail: hasImage ? "is the pinned one" : "is not the pinned one" },
  ];
  if (!component.pinsCommit) return checks;
  const { deployed_hash } = stack.info;
  return [
    ...checks,
    { name: "commit", passed: isSameCommit(deployed_hash, target.commit), detail: token(deployed_hash) },
  ];
}

export function describeFailures(checks: HealthCheck[]): string {
  const failed = checks.filter(({ passed }) => !passed);
  return failed.map(({ name, detail }) => `${name}: ${detail.replace(/\.$/, "")}`).join("; ");
}
