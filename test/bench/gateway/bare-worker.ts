// What the runtime alone costs: Heimdall's hops and two durable rows, with nothing checked, hashed or archived.
import { DurableObject } from "cloudflare:workers";
import { Commits } from "../../../durable-objects/ledger/commits.ts";

const RECORD = "x".repeat(750);

export class Bare extends DurableObject {
  commits = new Commits(this.ctx.storage);

  constructor(ctx, env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS records (line TEXT)");
  }

  async call(body) {
    const record = () => void this.ctx.storage.sql.exec("INSERT INTO records VALUES (?)", RECORD);
    this.commits.callsInFlight++;
    await this.commits.soon(record);
    const reply = await (await this.env.UPSTREAM.fetch("http://echo/mcp", { method: "POST", body })).text();
    await this.commits.soon(record);
    this.commits.callsInFlight--;
    return reply;
  }
}

export default {
  fetch: async (request, env) => new Response(await env.OBJECT.getByName("only").call(await request.text())),
};
