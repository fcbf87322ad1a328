import { ok, type Refusal, type Result, refuse } from "../../errors/result.ts";
import type { Container, Komodo, Stack } from "../komodo.ts";
import type { Component } from "../settings.ts";
import { readVariable } from "./environment.ts";
import { isImageOf, satisfies } from "./image.ts";

/** What a stack is told to run. */
export interface Pin {
  image: string;
  commit?: string;
}

export interface Observation {
  stack: Stack;
  container: Container | null;
  pin: Pin;
}

/** Komodo abbreviates the commit that it has deployed. */
export function isSameCommit(left?: string | null, right?: string | null): boolean {
  return !!left && !!right && (left.startsWith(right) || right.startsWith(left));
}

export function isSamePin(left: Pin, right: Pin): boolean {
  return (
    left.image === right.image && (left.commit === right.commit || isSameCommit(left.commit, right.commit))
  );
}

export function drifted({ name }: Component, how: string): Refusal {
  return refuse("conflict", "drifted", `${name} ${how}. Nothing was deployed.`);
}

export function pinOf(component: Component, { config, info }: Stack): Result<Pin> {
  const { name, variable, pinsCommit } = component;
  const image = readVariable(config.environment, variable);
  if (!image.ok) return image;
  if (!isImageOf(image.value, component.image))
    return refuse(
      "conflict",
      "pin_unreadable",
      `${variable} does not hold the image that the manifest gives ${name}.`,
    );
  // Left to itself, Komodo deploys the tip of the branch, and with it a merge that nobody approved for that.
  const commit = pinsCommit ? config.commit || info.deployed_hash : undefined;
  if (pinsCommit && !commit)
    return refuse("conflict", "pin_unreadable", `Komodo has not deployed ${name} from a repository.`);
  return ok({ image: image.value, commit: commit ?? undefined });
}

export async function observe(komodo: Komodo, component: Component): Promise<Result<Observation>> {
  const [stack, container] = await Promise.all([
    komodo.stack(component.stack),
    komodo.container(component.stack, component.service),
  ]);
  const pin = pinOf(component, stack);
  return pin.ok ? ok({ stack, container, pin: pin.value }) : pin;
}

/** Why this is no safe place to start from, if it is not. Only a recovery may start with no container. */
export function driftOf(
  component: Component,
  { stack, container, pin }: Observation,
  { expected, mayBeDown = false }: { expected?: Pin; mayBeDown?: boolean } = {},
): Refusal | undefined {
  if (stack.config.auto_update)
    return drifted(component, "has auto_update on in Komodo, which moves it unasked");
  if (expected && !isSamePin(pin, expected))
    return drifted(component, "has been pinned to something else meanwhile");
  if (!container && !mayBeDown)
    return drifted(component, "has no container, or Komodo's key may not inspect it");
  const runsOther =
    (container && !satisfies(container.Config.Image, pin.image)) ||
    (pin.commit && !isSameCommit(pin.commit, stack.info.deployed_hash));
  return runsOther ? drifted(component, "is not running what its stack is pinned to") : undefined;
}
