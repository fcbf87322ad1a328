import type { MiddlewareHandler } from "hono";
import { errorResponse } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import type { CapabilityName } from "../../../shared/gates/capabilities.ts";
import type { LibrarianService } from "../../../shared/knowledge/service.ts";
import { isEnabled } from "../../../shared/platform/settings.ts";
import { type App, type Env, settings } from "../context.ts";
import { refusalPage } from "../frame/page.tsx";

export function librarianOf(env: Env): LibrarianService {
  return env.LIBRARIAN as LibrarianService;
}

export function isOn(env: Env, capability: CapabilityName): boolean {
  return env.LIBRARIAN !== undefined && isEnabled(settings(), capability);
}

export function needs(capability: CapabilityName): MiddlewareHandler<App> {
  const message = `The ${capability} capability is not enabled. See \`pantheon status\`.`;
  const disabled = refuse("policy_denied", "capability_disabled", message);
  return async (c, next) => {
    if (isOn(c.env, capability)) return next();
    return c.req.path.startsWith("/api/") ? errorResponse(disabled) : refusalPage(c, disabled);
  };
}
