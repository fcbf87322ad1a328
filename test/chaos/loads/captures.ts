import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { Hono } from "hono";
import { HonoServer } from "../../stand-ins/hono-server.ts";
import { CAPTURE_TOOLS } from "../../support/monitors.ts";
import { insist } from "../insist.ts";

class ChangingPage extends HonoServer {
  version = 0;

  app() {
    return new Hono().get("/", async (c) => {
      await sleep(Math.random() < 0.05 ? 3000 : 0);
      return c.html(`<p>version ${this.version}</p>`);
    });
  }
}

/** A page changes, and is checked until one check is acknowledged. */
export async function captures() {
  const page = await new ChangingPage().start();

  return {
    allowedSources: [page.host],
    manifest: { monitors: { page: { source: `${page.url}/`, enabled: true, timeout: "1s" } } },
    workloads: { huginn: { tools: CAPTURE_TOOLS } },
    upstream: page,

    async step(stack) {
      page.version++;
      await insist(
        "a check",
        async () => (await stack.agent("huginn").call("captures.run", { monitor_id: "page" })).result,
      );
      await sleep(300);
    },

    async verify(stack) {
      const call = async (tool, args) =>
        (await stack.agent("huginn").call(tool, args)).result.structuredContent;
      const seen = [];
      for (let after, more = true; more; ) {
        const pulled = await call("captures.events", { after });
        for (const { capture_id } of pulled.events)
          seen.push(Number(/version (\d+)/.exec((await call("captures.read", { capture_id })).text)[1]));
        [after, more] = [pulled.events.at(-1)?.event_id, pulled.more];
      }
      assert.deepEqual(
        seen,
        Array.from({ length: page.version }, (_, n) => n + 1),
        "one event for each change, in order",
      );
      return `${seen.length} changes`;
    },
  };
}
