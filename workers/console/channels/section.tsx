import { Hono } from "hono";
import type { App, Section } from "../context.ts";

export const channels: Section = { routes: new Hono<App>() };
