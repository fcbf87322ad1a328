import { Hono } from "hono";
import type { App, Section } from "../context.ts";

export const monitors: Section = { routes: new Hono<App>() };
