import type { Context } from "hono";
import { html } from "hono/html";
import type { Child } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { statusOf } from "../../../shared/errors/error.ts";
import type { Refusal } from "../../../shared/errors/result.ts";
import type { App } from "../context.ts";

/** Renders a whole page around `content`, with `title` as its heading. */
export async function page(c: Context<App>, title: string, content: Child, status = 200): Promise<Response> {
  const document = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Pantheon`}</title>
        <link rel="stylesheet" href="/style.css" />
      </head>
      <body>
        <header>
          <span class="brand">Pantheon</span>
          <nav>
            {c.get("navigation")?.map(({ href, label }) => (
              <a href={href}>{label}</a>
            ))}
          </nav>
        </header>
        <main>
          <h1>{title}</h1>
          {content}
        </main>
      </body>
    </html>
  );
  return c.html(html`<!doctype html>${document}`, status as ContentfulStatusCode);
}

export function refusalPage(c: Context<App>, refusal: Refusal): Promise<Response> {
  return page(c, "That did not work", <p class="card">{refusal.message}</p>, statusOf(refusal));
}
