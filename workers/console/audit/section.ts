import { Hono } from "hono";
import type { AuditRecord } from "../../../shared/audit/record.ts";
import type { AuditReaderService } from "../../../shared/audit/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { streamOf } from "../../../shared/platform/stream.ts";
import type { App, Env, Section } from "../context.ts";
import { flushAudit } from "../operations/stewards.ts";

function readerOf(env: Env): AuditReaderService {
  return env.AUDIT_READER as AuditReaderService;
}

async function* exported(env: Env): AsyncGenerator<Uint8Array> {
  for (let after: number | null = 0; after !== null; ) {
    const { text, next } = await readerOf(env).page(envelope({ after }));
    yield new TextEncoder().encode(text);
    after = next;
  }
}

const routes = new Hono<App>()
  .get("/api/audit/export", async (c) => {
    await flushAudit(c.env);
    return new Response(streamOf(exported(c.env)));
  })
  .get("/api/audit/trace/:id", async (c) => {
    await flushAudit(c.env);
    const find = async (ids: string[]): Promise<AuditRecord[]> =>
      (await readerOf(c.env).mentioning(envelope(ids))).map((line) => JSON.parse(line));
    const named = await find([c.req.param("id")]);
    const ids = named.flatMap((record) =>
      [record.event_id, record.subject_id ?? [], record.request_id ?? []].flat(),
    );
    return Response.json({ records: await find(ids) });
  });

export const audit: Section = { routes };
