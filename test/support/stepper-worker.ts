// A Worker with an outbox and nothing else. Its one job takes a number of steps, each due at once.
import { DurableObject } from "cloudflare:workers";
import { migrate } from "../../durable-objects/base/migrate.ts";
import { Outbox } from "../../durable-objects/base/outbox.ts";
import { COMMON_MIGRATIONS } from "../../migrations/common/index.ts";

export class Stepper extends DurableObject {
  outbox = new Outbox(this.ctx.storage);
  taken = 0;

  async fetch(request) {
    if (request.method === "POST") {
      const steps = await request.json();
      migrate(this.ctx.storage, "common", COMMON_MIGRATIONS);
      this.outbox.handle("step", () => (++this.taken < steps ? { againAtMs: Date.now() } : undefined));
      this.outbox.add("step", "", Date.now());
    }
    return Response.json(this.taken);
  }

  alarm() {
    this.outbox.runDue();
  }
}

export default { fetch: (request, env) => env.OBJECT.getByName("only").fetch(request) };
