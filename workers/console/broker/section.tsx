import { Hono } from "hono";
import type { App, Section } from "../context.ts";

export const broker: Section = { routes: new Hono<App>() };
