import { Hono } from "hono";
import { etag } from "hono/etag";
import type { App } from "../context.ts";
import style from "./style.css.txt";

export const assets: Hono<App> = new Hono<App>().get("/style.css", etag(), (c) =>
  c.body(style, 200, { "content-type": "text/css; charset=utf-8", "cache-control": "no-cache" }),
);
