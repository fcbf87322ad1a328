import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { errorResponse, NOT_FOUND } from "../../shared/errors/error.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, refuse } from "../../shared/errors/result.ts";
import { type App, settings } from "./context.ts";
import { assets } from "./frame/assets.ts";
import { refusalPage } from "./frame/page.tsx";
import { oneTimeLink, requireLogin } from "./login.tsx";
import { SECTIONS } from "./sections.ts";

const NO_PAGE = refuse("validation_failed", NOT_FOUND, "There is no such page.");

const app = new Hono<App>();

app.use(
  secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: ["'none'"],
      styleSrc: ["'self'"],
      scriptSrc: ["'self'"],
      connectSrc: ["'self'"],
      imgSrc: ["'self'"],
      formAction: ["'self'"],
      frameAncestors: ["'none'"],
      baseUri: ["'none'"],
    },
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    referrerPolicy: "same-origin",
    xFrameOptions: "DENY",
  }),
);
app.route("/", assets);
app.use(async (c, next) => {
  await next();
  c.header("cache-control", "no-store");
});
app.route("/", oneTimeLink);
app.use(requireLogin, (c, next) => {
  c.set(
    "navigation",
    SECTIONS.flatMap((section) => section.link?.(settings()) ?? []),
  );
  return next();
});
for (const { routes } of SECTIONS) app.route("/", routes);

app.notFound((c) => (c.req.path.startsWith("/api/") ? errorResponse(NO_PAGE) : refusalPage(c, NO_PAGE)));
app.onError((error, c) => {
  logFailure("A console request", error);
  return c.req.path.startsWith("/api/") ? errorResponse(INTERNAL_ERROR) : refusalPage(c, INTERNAL_ERROR);
});

export default { fetch: app.fetch };
