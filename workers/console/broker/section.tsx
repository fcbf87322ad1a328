import { Hono, type MiddlewareHandler } from "hono";
import { titleOf } from "../../../shared/broker/updates/proposal.ts";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, type Section, settings } from "../context.ts";
import { refusalPage } from "../frame/page.tsx";
import { roughly } from "../frame/words.tsx";
import { configuredIn, deskOf } from "./desk.ts";
import { maintenanceRoutes } from "./maintenance.tsx";
import { updateRoutes, waitsForOwner } from "./updates.tsx";

const NO_BROKER = refuse(
  "validation_failed",
  NOT_FOUND,
  "The running deployment has no `broker` in its manifest.",
);

// The routes stay while a capability is off: they start nothing, and revoking must always work.
const requireBroker: MiddlewareHandler<App> = async (c, next) => {
  if (configuredIn(settings())) return next();
  return c.req.path.startsWith("/api/") ? errorResponse(NO_BROKER) : refusalPage(c, NO_BROKER);
};

const routes = new Hono<App>();
for (const root of ["/updates", "/maintenance", "/api/updates", "/api/maintenance"])
  routes.use(`${root}/*`, requireBroker);

export const broker: Section = {
  routes: routes.route("/", updateRoutes).route("/", maintenanceRoutes),

  link(settings) {
    const { updates, maintenance } = configuredIn(settings) ?? {};
    if (updates) return { href: "/updates", label: "Updates" };
    return maintenance ? { href: "/maintenance", label: "Maintenance" } : undefined;
  },

  async attention(env) {
    if (!configuredIn(settings())) return [];
    const desk = deskOf(env);
    const [{ proposals }, sessions] = await Promise.all([
      desk.updates(envelope(null)),
      desk.sessions(envelope(null)),
    ]);
    return [
      ...proposals.filter(waitsForOwner).map((proposal) => ({
        kind: "Stopped update",
        title: titleOf(proposal),
        detail: proposal.problem ?? "",
        href: `/updates/${proposal.proposal_id}`,
      })),
      ...sessions
        .filter(({ state }) => state === "active")
        .map(({ session_id, requested_by, scope, expires_at }) => ({
          kind: "Active maintenance",
          title: `${requested_by} may change ${scope.repositories[0]}`,
          detail: `For another ${roughly(Date.parse(expires_at) - Date.now())}, unless you revoke it.`,
          href: `/maintenance/${session_id}`,
        })),
    ];
  },
};
