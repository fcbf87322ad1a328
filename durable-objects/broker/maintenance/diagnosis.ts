import { redactLog } from "../../../shared/broker/maintenance/redact.ts";
import type { Component } from "../../../shared/broker/settings.ts";
import { parseImage } from "../../../shared/broker/updates/image.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import type { Office } from "../office.ts";
import { runSuite } from "../updates/suite.ts";
import type { Updates } from "../updates/updates.ts";

const NO_CONTAINER = refuse(
  "conflict",
  "no_container",
  "There is no container, or Komodo's key may not inspect it.",
);

/** Redacted by construction: it copies a few named fields, and never an environment or a log. */
export async function diagnose(
  office: Office,
  updates: Updates,
  component: Component,
): Promise<Result<object>> {
  const { checks, seen } = await runSuite(office, updates.komodo, component);
  const { container, pin } = seen.ok ? seen.value : {};
  const { tag, digest } = parseImage(pin?.image ?? "") ?? {};
  return ok({
    service: component.name,
    healthy: checks.every(({ passed }) => passed),
    checks,
    pin: { tag, digest, commit: pin?.commit },
    restart_count: container?.RestartCount,
    exit_code: container?.State.ExitCode,
    out_of_memory: container?.State.OOMKilled,
  });
}

export async function readLog(
  { komodo }: Updates,
  { name, stack, service }: Component,
  lines: number,
): Promise<Result<object>> {
  const [{ config }, container, log] = await Promise.all([
    komodo.stack(stack),
    komodo.container(stack, service),
    komodo.log(stack, service, lines),
  ]);
  // Without its environment, there is no knowing which of its words are secrets.
  if (!container) return NO_CONTAINER;
  const assignments = [...config.environment.split("\n"), ...(container.Config.Env ?? [])];
  return ok({ service: name, log: await redactLog(log, assignments) });
}
