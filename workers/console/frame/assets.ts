import { Hono } from "hono";
import { etag } from "hono/etag";
import script from "../browser/live.client.js" with { type: "text" };
import base from "../browser/styles/base.css" with { type: "text" };
import frame from "../browser/styles/frame.css" with { type: "text" };
import history from "../browser/styles/history.css" with { type: "text" };
import lists from "../browser/styles/lists.css" with { type: "text" };
import requests from "../browser/styles/requests.css" with { type: "text" };
import type { App } from "../context.ts";
import { ICON_PATHS } from "./icon.tsx";

const FAVICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-4 -4 32 32"><rect x="-4" y="-4" width="32" height="32" rx="7" fill="#17594a"/><path d="${ICON_PATHS.pantheon}" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

const FILES = [
  ["/style.css", "text/css", [base, frame, lists, requests, history].join("\n")],
  ["/live.js", "text/javascript", script],
  ["/icon.svg", "image/svg+xml", FAVICON],
] as const;

/** The same for every deployment, so they need no login. */
export const assets: Hono<App> = new Hono<App>();

for (const [path, type, text] of FILES) {
  assets.get(path, etag(), (c) =>
    c.body(text, 200, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" }),
  );
}
