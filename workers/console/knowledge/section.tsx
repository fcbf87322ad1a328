import { Hono } from "hono";
import type { Page } from "../../../shared/knowledge/back-ends.ts";
import type { LibrarianService } from "../../../shared/knowledge/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { App, Section } from "../context.ts";
import { operatorOnly } from "../login.tsx";

const routes = new Hono<App>().post("/api/knowledge/import", operatorOnly, async (c) =>
  c.json(
    await (c.env.LIBRARIAN as LibrarianService).importAndIndex(envelope((await c.req.json()) as Page[])),
  ),
);

export const knowledge: Section = { routes };
