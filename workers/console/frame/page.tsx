import type { Context } from "hono";
import { html } from "hono/html";
import type { Child } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { sha256 } from "../../../shared/crypto/hash.ts";
import { statusOf } from "../../../shared/errors/error.ts";
import type { Refusal } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { streamOf } from "../../../shared/platform/stream.ts";
import { MINUTE_MS } from "../../../shared/platform/time.ts";
import { type App, settings } from "../context.ts";
import { askLedgers } from "../ledgers.ts";
import { Brake, type Ledgers } from "./brake.tsx";
import { Icon } from "./icon.tsx";
import { Navigation } from "./navigation.tsx";
import { LongTexts, withLongTexts } from "./text.tsx";

/** The script sends the version that it shows, and gets 204 while that is current. */
const VERSION_HEADER = "pantheon-version";

interface View {
  title: string;
  content: Child;
  status?: number;
  /** Set on a page whose content updates live. On any other, only the frame does. */
  version?: string;
  /** It is about to change, so it reloads by itself where there is no script. */
  isBusy?: boolean;
}

/** Asked once for each request, and never for a visitor who is not signed in. */
export function ledgersOf(c: Context<App>): Promise<Ledgers> {
  const ledgers = c.get("ledgers") ?? askLedgers(c.env, (desk) => desk.status(envelope(null)));
  c.set("ledgers", ledgers);
  return ledgers;
}

export function isUpdate(c: Context<App>): boolean {
  return c.req.header(VERSION_HEADER) !== undefined;
}

async function render(c: Context<App>, view: View): Promise<Response> {
  const ledgers = c.get("role") && (await ledgersOf(c));
  const waiting = ledgers?.answers.reduce((sum, { pending, unknown }) => sum + pending + unknown, 0) ?? 0;
  const { pathname, search } = new URL(c.req.url);
  const texts: string[] = [];
  const document = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover" />
        <meta name="color-scheme" content="light dark" />
        <title>{`${view.title} · Pantheon`}</title>
        <link rel="icon" href="/icon.svg" />
        <link rel="stylesheet" href="/style.css" />
        {ledgers && <script type="module" src="/live.js" blocking="render" />}
        {view.isBusy && html`<noscript><meta http-equiv="refresh" content="2"></noscript>`}
      </head>
      <body data-version={view.version}>
        <header class="top">
          <a class="skip" href="#main">
            Skip to content
          </a>
          <a class="brand" href="/">
            <Icon name="pantheon" />
            <span>Pantheon</span>
          </a>
          {ledgers && settings().environment === "staging" && <span class="badge warn">staging</span>}
          {ledgers && <Brake ledgers={ledgers} back={c.req.method === "GET" ? pathname + search : "/"} />}
          <p id="connection" role="status" />
        </header>
        {ledgers && <Navigation links={c.get("navigation") ?? []} path={pathname} waiting={waiting} />}
        <main id="main" tabindex={-1} data-live={view.version && ""}>
          <h1>{view.title}</h1>
          <LongTexts.Provider value={texts}>{view.content}</LongTexts.Provider>
        </main>
      </body>
    </html>
  );
  const markup = String(await html`<!doctype html>${document}`);
  const status = (view.status ?? 200) as ContentfulStatusCode;
  if (texts.length === 0) return c.html(markup, status);
  return c.body(streamOf(withLongTexts(markup, texts)), status, {
    "content-type": "text/html; charset=utf-8",
  });
}

/** Renders a whole page around `content`, with `title` as its heading. */
export function page(c: Context<App>, title: string, content: Child, status = 200): Promise<Response> {
  return render(c, { title, content, status });
}

/**
 * A page that an open browser keeps current. `facts` must be cheap to get and cover all that can change,
 * because `view` runs only when they have, and once a minute for the sake of "5 min left".
 */
export async function livePage(
  c: Context<App>,
  facts: unknown,
  view: () => View | Promise<View>,
): Promise<Response> {
  const minute = Math.floor(Date.now() / MINUTE_MS);
  const version = sha256(JSON.stringify([await Promise.all([facts, ledgersOf(c)]), minute]));
  if (c.req.header(VERSION_HEADER) === version) return c.body(null, 204);
  const shown = await view();
  // A refusal is not live: an update leaves out what the page is taken to hold already, such as arguments.
  return render(c, shown.status === undefined ? { ...shown, version } : shown);
}

export function refusalView(refusal: Refusal): View {
  const status = statusOf(refusal);
  return {
    title: { 401: "Sign in", 404: "Not found" }[status] ?? "That did not work",
    status,
    content: (
      <div class="card">
        <p>{refusal.message.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</p>
        {status !== 401 && (
          <p>
            <a href="/">See what needs you now</a>
          </p>
        )}
      </div>
    ),
  };
}

export function refusalPage(c: Context<App>, refusal: Refusal): Promise<Response> {
  return render(c, refusalView(refusal));
}
