import { Hono } from "hono";
import { HonoServer } from "./hono-server.ts";

const HOUR_NS = 3_600_000_000_000n;

/** Loki's push API, with its default limits on age and order. */
export class Loki extends HonoServer {
  /** `{ labels, line }`, with the line parsed. */
  entries = [];
  bodies = [];
  /** Gives a status to answer with in place of taking the push, or a promise that holds it up. */
  interfere = () => undefined;
  #newest = new Map();
  #authorization;

  constructor(user = "123456", token = "loki-token") {
    super();
    this.#authorization = `Basic ${btoa(`${user}:${token}`)}`;
  }

  get url() {
    return `${this.origin}/loki/api/v1/push`;
  }

  app() {
    return new Hono().post("/loki/api/v1/push", async (c) => {
      if (c.req.header("authorization") !== this.#authorization) return c.text("no", 401);
      const body = await c.req.text();
      const status = await this.interfere(body);
      if (status) return c.text("not now", status);
      this.bodies.push(body);
      const problems = JSON.parse(body).streams.flatMap((stream) => this.#take(stream));
      return problems.length > 0 ? c.text(problems[0], 400) : c.body(null, 204);
    });
  }

  #take({ stream: labels, values }) {
    const key = JSON.stringify(labels);
    return values.flatMap(([stamp, line]) => {
      if (typeof stamp !== "string") return "the timestamp must be a string";
      const [at, newest] = [BigInt(stamp), this.#newest.get(key) ?? 0n];
      if (at < BigInt(Date.now()) * 1_000_000n - 168n * HOUR_NS) return "timestamp too old";
      if (at < newest - HOUR_NS) return "entry too far behind";
      if (at > newest) this.#newest.set(key, at);
      this.entries.push({ labels, line: JSON.parse(line) });
      return [];
    });
  }
}
