import { Hono } from "hono";

/** One Hermes profile's `/v1/runs`, written from its documented API. */
export class HermesRuns {
  /** Every run that started: `{ run_id, input, status }`. */
  started = [];
  /** Plays the model. It may wait, call tools, or throw to make the run fail. */
  play = async () => {};
  /** Whether a run that is asked to stop does so. */
  stops = true;
  /** Statuses with which the next requests to start are answered. */
  refusals = [];
  /** The most runs that were ever under way at once. */
  mostAtOnce = 0;

  /** Call it before the server starts. */
  constructor(hermes, profile = "muninn") {
    const find = (c) => this.started.find(({ run_id }) => run_id === c.req.param("id"));
    const missing = (c) => c.json({ error: { code: "run_not_found" } }, 404);
    const routes = new Hono()
      .post("/", async (c) => {
        const refusal = this.refusals.shift();
        if (refusal) return c.json({ error: { code: "refused" } }, refusal);
        return c.json({ run_id: this.#start((await c.req.json()).input), status: "started" }, 202);
      })
      .get("/:id", (c) => (find(c) ? c.json({ object: "hermes.run", ...find(c) }) : missing(c)))
      .post("/:id/stop", (c) => {
        if (!find(c)) return missing(c);
        find(c).status = this.stops ? "cancelled" : "stopping";
        return c.json({ status: "stopping" });
      });
    hermes.sessions.routes.route(`/p/${profile}/v1/runs`, routes);
  }

  #start(input) {
    const run = { run_id: `run_${crypto.randomUUID()}`, input, status: "running" };
    this.started.push(run);
    const underWay = this.started.filter(({ status }) => status === "running" || status === "stopping");
    this.mostAtOnce = Math.max(this.mostAtOnce, underWay.length);
    this.play(run).then(
      () => (run.status = "completed"),
      () => (run.status = "failed"),
    );
    return run.run_id;
  }
}
