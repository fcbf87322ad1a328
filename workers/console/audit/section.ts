import { Hono } from "hono";
import * as z from "zod";
import { ACTION_STATUSES } from "../../../shared/audit/history.ts";
import type { AuditReaderService } from "../../../shared/audit/service.ts";
import { errorResponse } from "../../../shared/errors/error.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { Duration, word } from "../../../shared/manifest/fields.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { App, Env, Section } from "../context.ts";
import { flushAudit } from "../operations/stewards.ts";
import { backupRoutes } from "./backup.ts";

const SearchParameters = z.strictObject({
  text: z.string().max(500).optional(),
  workload: z.string().optional(),
  status: word(ACTION_STATUSES).optional(),
  before: z.coerce.number().int().positive().optional(),
  limit: z.coerce.number().int().positive().optional(),
});

const SummaryParameters = z.strictObject({ since: Duration.prefault("7d") });

/** The archive, once it holds everything up to this moment. */
async function upToDate(env: Env): Promise<{ archive: AuditReaderService }> {
  await flushAudit(env);
  return { archive: env.AUDIT_READER as AuditReaderService };
}

const routes = new Hono<App>()
  .get("/api/audit/export", async (c) => {
    const { archive } = await upToDate(c.env);
    return new Response(await archive.export(envelope(null)), {
      headers: { "content-type": "application/jsonl" },
    });
  })
  .get("/api/audit/trace/:id", async (c) => {
    const { archive } = await upToDate(c.env);
    return Response.json(await archive.traceOf(envelope(c.req.param("id"))));
  })
  .get("/api/audit/search", async (c) => {
    const query = validate(SearchParameters, c.req.query());
    if (!query.ok) return errorResponse(query);
    const { archive } = await upToDate(c.env);
    return Response.json(await archive.search(envelope(query.value)));
  })
  .get("/api/audit/summary", async (c) => {
    const query = validate(SummaryParameters, c.req.query());
    if (!query.ok) return errorResponse(query);
    const { archive } = await upToDate(c.env);
    return Response.json(
      await archive.summary(envelope({ sinceMs: Math.max(Date.now() - query.value.since, 0) })),
    );
  })
  .route("/", backupRoutes);

export const audit: Section = { routes };
