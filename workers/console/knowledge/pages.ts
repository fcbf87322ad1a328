import { Hono } from "hono";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { NoteImport } from "../../../shared/knowledge/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, jsonBody } from "../context.ts";
import { operatorOnly } from "../login.tsx";
import { librarianOf, needs } from "./librarian.ts";

const NO_CHANGE = refuse("validation_failed", NOT_FOUND, "No such change is on record.");

export const pageRoutes: Hono<App> = new Hono<App>()
  .use("/api/pages/*", needs("knowledge-read"), operatorOnly)
  .get("/api/pages", async (c) =>
    Response.json(await librarianOf(c.env).exportPages(envelope(c.req.query("after") ?? ""))),
  )
  .get("/api/pages/digests", async (c) => c.json(await librarianOf(c.env).digests(envelope(null))))
  .post("/api/pages/import", async (c) => {
    const body = await jsonBody(c, NoteImport);
    return body.ok ? c.json(await librarianOf(c.env).importNotes(envelope(body.value))) : errorResponse(body);
  })
  .get("/api/pages/changes/:id", async (c) => {
    const record = await librarianOf(c.env).change(envelope(c.req.param("id")));
    return record ? c.json(record) : errorResponse(NO_CHANGE);
  });
