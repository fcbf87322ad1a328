import { Hono } from "hono";
import type { App, Section } from "../context.ts";

export const tools: Section = { routes: new Hono<App>() };
