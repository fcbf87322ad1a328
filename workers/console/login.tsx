import { type Context, Hono, type MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { LOCKED } from "../../shared/calls/stops.ts";
import { sameSecret } from "../../shared/crypto/hash.ts";
import { errorResponse } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { verifyAccess } from "../../shared/identity/access.ts";
import { bearerToken } from "../../shared/identity/credentials.ts";
import { CONSOLE_TOKEN, SESSION_LIFETIME_MS } from "../../shared/identity/logins.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { secretOf } from "../../shared/platform/settings.ts";
import { type App, settings } from "./context.ts";
import { refusalPage } from "./frame/page.tsx";

const NOT_SIGNED_IN = refuse(
  "authentication_failed",
  "not_signed_in",
  "You are not signed in. Run `pantheon login` for a new link.",
);
const NOT_THE_OWNER = refuse(
  "authentication_failed",
  "not_the_owner",
  "Sign in through Cloudflare Access as the owner.",
);
const LINK_SPENT = refuse(
  "authentication_failed",
  "link_spent",
  "This link was used, or has expired. Run `pantheon login` for a new one.",
);
const CROSS_SITE = refuse(
  "policy_denied",
  "cross_site",
  "This request did not come from the console's own pages.",
);
const OPERATOR_ONLY = refuse(
  "policy_denied",
  "operator_only",
  "Only the operator can do this, with the `pantheon` command.",
);

/** The script sends it as a header when it polls, and in the query of each form. */
const BROWSER_KEY = "pantheon-browser";

function isChange(c: Context<App>): boolean {
  return c.req.method !== "GET" && c.req.method !== "HEAD";
}

/** Browsers share cookies between the ports of a host, so two local stacks need two names. */
function cookieName(c: Context<App>): string {
  return `pantheon_${new URL(c.req.url).port}`;
}

async function roleOf(c: Context<App>): Promise<Result<App["Variables"]["role"]>> {
  const { environment, access } = settings();
  const expected = secretOf(c.env, CONSOLE_TOKEN);
  const isOperator =
    expected !== undefined && sameSecret(bearerToken(c.req.header("authorization")) ?? "", expected);

  if (environment === "local") {
    if (isOperator) return ok("operator");
    const session = getCookie(c, cookieName(c));
    if (!session) return NOT_SIGNED_IN;
    const browserKey = c.req.header(BROWSER_KEY) ?? c.req.query(BROWSER_KEY);
    const visit = { session, browserKey, isChange: isChange(c) };
    return (await c.env.LOGINS.admits(envelope(visit))) ? ok("owner") : NOT_SIGNED_IN;
  }

  const visitor = access && (await verifyAccess(c.req.header("cf-access-jwt-assertion"), access));
  if (!visitor) return NOT_THE_OWNER;
  if (isOperator) return ok("operator");
  if (visitor.email !== access.ownerEmail) return NOT_THE_OWNER;
  return (await c.env.LOGINS.isLocked(envelope(null))) ? LOCKED : ok("owner");
}

/** A browser sends the owner's login by itself, so a change must also come from our own origin. */
function isCrossSite(c: Context<App>): boolean {
  return isChange(c) && c.req.header("origin") !== new URL(c.req.url).origin;
}

export const requireLogin: MiddlewareHandler<App> = async (c, next) => {
  const found = await roleOf(c);
  const role = found.ok && found.value === "owner" && isCrossSite(c) ? CROSS_SITE : found;
  if (!role.ok) return c.req.path.startsWith("/api/") ? errorResponse(role) : refusalPage(c, role);
  c.set("role", role.value);
  return next();
};

export const operatorOnly: MiddlewareHandler<App> = async (c, next) =>
  c.get("role") === "operator" ? next() : errorResponse(OPERATOR_ONLY);

export const oneTimeLink: Hono<App> = new Hono<App>().get("/login", async (c) => {
  const code = settings().environment === "local" ? c.req.query("code") : undefined;
  const session = code && (await c.env.LOGINS.redeem(envelope(code)));
  if (!session) return (await roleOf(c)).ok ? c.redirect("/", 303) : refusalPage(c, LINK_SPENT);
  setCookie(c, cookieName(c), session, {
    httpOnly: true,
    sameSite: "Lax",
    maxAge: SESSION_LIFETIME_MS / 1000,
  });
  return c.redirect("/", 303);
});
