import type { Context, Hono } from "hono";
import type * as z from "zod";
import { deskOf } from "../../shared/calls/desks.ts";
import type { ConsoleDeskService } from "../../shared/calls/service.ts";
import type { ConsoleSettings } from "../../shared/console/settings.ts";
import { errorResponse, NOT_FOUND } from "../../shared/errors/error.ts";
import { type Result, refuse } from "../../shared/errors/result.ts";
import { validate } from "../../shared/errors/validate.ts";
import type { LoginsService } from "../../shared/identity/logins.ts";
import { type Bindings, builtSettings } from "../../shared/platform/settings.ts";
import type { Ledgers } from "./frame/brake.tsx";
import type { IconName } from "./frame/icon.tsx";

export const NO_WORKLOAD = refuse(
  "validation_failed",
  NOT_FOUND,
  "The running deployment has no such workload.",
);

export interface Env extends Bindings {
  LOGINS: LoginsService;
}

export interface Link {
  href: string;
  label: string;
  /** Makes it one of the few tabs that a phone always shows. */
  icon?: IconName;
}

export interface App {
  Bindings: Env;
  Variables: { role: "owner" | "operator"; navigation: Link[]; ledgers?: Promise<Ledgers> };
}

/** Something that waits for the owner. */
export interface Attention {
  /** What kind of thing it is, such as "Draft". */
  kind: string;
  title: string;
  detail: string;
  href: string;
}

/** One subject's pages and API. Every route is behind the login. */
export interface Section {
  routes: Hono<App>;
  /** Its entry in the navigation, if it has anything to show in this deployment. */
  link?(settings: ConsoleSettings): Link | undefined;
  /** An open home page asks every few seconds, so it must be cheap and reach no upstream. */
  attention?(env: Env): Promise<Attention[]>;
}

export function settings(): ConsoleSettings {
  return builtSettings<ConsoleSettings>();
}

export function desks(env: Env): ConsoleDeskService[] {
  return settings().workloads.map((workload) => deskOf<ConsoleDeskService>(env, workload));
}

export async function jsonBody<Schema extends z.ZodType>(
  c: Context<App>,
  schema: Schema,
): Promise<Result<z.output<Schema>>> {
  return validate(schema, await c.req.json().catch(() => undefined));
}

export function respond(result: Result<unknown>): Response {
  return result.ok ? Response.json(result.value) : errorResponse(result);
}
