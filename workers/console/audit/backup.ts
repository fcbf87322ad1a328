import { Hono } from "hono";
import type { AuditEpochsService } from "../../../shared/audit/service.ts";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { CopyStep, Inventory, ObjectAddress, StoredFile } from "../../../shared/platform/steward.ts";
import { type App, type Env, respond, settings } from "../context.ts";
import { operatorOnly } from "../login.tsx";
import { flushAudit, stewardOf } from "../operations/stewards.ts";

const NO_WORKER = refuse("validation_failed", NOT_FOUND, "The running deployment has no such Worker.");
const NO_FILE = refuse("validation_failed", NOT_FOUND, "There is no such file.");

function epochsOf(env: Env): AuditEpochsService {
  return env.AUDIT_EPOCHS as AuditEpochsService;
}

async function inventoryOf(env: Env): Promise<Inventory> {
  await flushAudit(env);
  const workers = settings().stewards;
  const objects = await Promise.all(
    workers.map(async (worker) =>
      (await stewardOf(env, worker).objects(envelope(null))).map((object) => ({ worker, ...object })),
    ),
  );
  return {
    workers,
    objects: objects.flat(),
    unfinished: await epochsOf(env).unfinishedRestore(envelope(null)),
  };
}

/** The steps of `backup` and `restore`. They reach all state, so the owner's browser has no part in them. */
export const backupRoutes = new Hono<App>()
  .use("/api/state/*", operatorOnly)
  .get("/api/state/inventory", async (c) => Response.json(await inventoryOf(c.env)))
  .post("/api/state/backups/:id", async (c) =>
    Response.json(await epochsOf(c.env).noteBackup(envelope(c.req.param("id")))),
  )
  .post("/api/state/restored", async (c) => {
    await epochsOf(c.env).finishRestore(envelope(null));
    await flushAudit(c.env);
    return Response.json(null);
  })
  .use("/api/state/workers/:worker/*", async (c, next) =>
    settings().stewards.includes(c.req.param("worker")) ? next() : errorResponse(NO_WORKER),
  )
  .post("/api/state/workers/:worker/copy", async (c) => {
    const step = (await c.req.json()) as ObjectAddress & CopyStep;
    return respond(await stewardOf(c.env, c.req.param("worker")).copy(envelope(step)));
  })
  .get("/api/state/workers/:worker/files", async (c) =>
    Response.json(
      await stewardOf(c.env, c.req.param("worker")).files(
        envelope({ cursor: c.req.query("cursor") || undefined }),
      ),
    ),
  )
  .get("/api/state/workers/:worker/file", async (c) => {
    const body = await stewardOf(c.env, c.req.param("worker")).readFile(envelope(c.req.query("key") ?? ""));
    return body ? new Response(body) : errorResponse(NO_FILE);
  })
  .put("/api/state/workers/:worker/file", async (c) => {
    const file: StoredFile = JSON.parse(c.req.query("file") ?? "");
    const body = c.req.raw.body ?? new Blob([]).stream();
    await stewardOf(c.env, c.req.param("worker")).writeFile(envelope({ ...file, body }));
    return Response.json(null);
  });
