import { Hono } from "hono";
import type { App, Section } from "../context.ts";

export const transcripts: Section = { routes: new Hono<App>() };
