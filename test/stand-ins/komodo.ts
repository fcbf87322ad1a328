import { randomBytes } from "node:crypto";
import { Hono } from "hono";
import { HonoServer } from "./hono-server.ts";

export const KOMODO_SECRETS = {
  KOMODO_KEY: "K-komodo-key-0123456789",
  KOMODO_SECRET: "S-komodo-secret-0123456789",
};

const newId = () => randomBytes(12).toString("hex");

/**
 * Komodo 2.3 with the Docker host behind it, written from its documented API. Each stack has one service, `app`,
 * whose image is `${APP_IMAGE}`. An execution answers at once, and is carried out a moment later.
 */
export class KomodoStandIn extends HonoServer {
  stacks = new Map();
  /** Functions by name. One that throws makes its Update fail. */
  procedures = new Map();
  /** Oldest first. */
  updates = [];
  /**
   * What an image does once it is deployed, by digest or by commit: `version` (which `/health` reports), `status`
   * (of `/health`), `health` (Docker's), `crashes`, `unpullable` and `onStart(stack)`.
   */
  behaviours = new Map();
  /** Wraps each call, to delay it, lose it or lose its reply. */
  around = (_name, carryOut) => carryOut();
  #clock = 1_798_900_000_000;

  addStack(name, image, { tip, environment = "" } = {}) {
    const stack = {
      id: newId(),
      name,
      config: { environment: `${environment}APP_IMAGE=${image}\n`, auto_update: false, commit: "" },
      /** For a stack from a repository: gives its branch's newest commit. */
      tip,
      data: "old",
      log: "",
      busy: false,
    };
    this.stacks.set(name, stack);
    this.updates = this.updates.filter((update) => update.name !== name);
    this.#up(stack);
    return stack;
  }

  /** The operations that were executed on a stack or a procedure, in order. */
  executed(...names) {
    return this.updates
      .filter(({ name }) => names.includes(name))
      .map(({ operation, name }) =>
        operation === "RunProcedure" ? name : operation.replace(/Service$/, ""),
      );
  }

  healthUrl(stack) {
    return `${this.url}/apps/${stack}/health`;
  }

  app() {
    return new Hono()
      .get("/apps/:stack/health", (c) => {
        const { container } = this.stacks.get(c.req.param("stack"));
        const { version, status = 200 } =
          container?.status === "running" ? container.behaviour : { status: 502 };
        return c.json({ status: "ok", version }, status);
      })
      .post("/:kind/:name", async (c) => {
        const { KOMODO_KEY, KOMODO_SECRET } = KOMODO_SECRETS;
        if (c.req.header("x-api-key") !== KOMODO_KEY || c.req.header("x-api-secret") !== KOMODO_SECRET)
          return c.json({ error: "Invalid credentials", trace: [] }, 401);
        const [name, body] = [c.req.param("name"), await c.req.json()];
        try {
          return c.json(await this.around(name, () => this.#calls[name](body), body));
        } catch (error) {
          // Its errors can quote the environment.
          const trace = [...this.stacks.values()].map(({ config }) => config.environment);
          return c.json({ error: error.message, trace }, error.status ?? 500);
        }
      });
  }

  #calls = {
    GetVersion: () => ({ version: "2.3.2" }),
    GetStack: ({ stack }) => {
      const { id, name, config, deployed } = this.#stack(stack);
      return { _id: { $oid: id }, name, config, info: { deployed_hash: deployed?.slice(0, 7) ?? null } };
    },
    GetProcedure: ({ procedure }) => ({ _id: { $oid: procedure } }),
    GetStackActionState: ({ stack }) => ({ deploying: this.#stack(stack).busy, pulling: false }),
    GetStackLog: ({ stack, tail }) => ({
      stdout: this.#stack(stack).log.split("\n").slice(-tail).join("\n"),
      stderr: "",
    }),
    InspectStackContainer: ({ stack }) => {
      const { container, config } = this.#stack(stack);
      if (!container) throw new Error("No service found");
      const { health, crashes } = container.behaviour;
      if (crashes) container.restarts++;
      return {
        Id: container.id,
        RestartCount: container.restarts,
        State: { Status: container.status, ExitCode: 0, Health: health && { Status: health } },
        Config: { Image: container.image, Env: config.environment.split("\n") },
      };
    },
    UpdateStack: ({ id, config }) => Object.assign(this.#stack(id).config, config),
    GetUpdate: ({ id }) => this.#view(this.updates.find((update) => update.id === id)),
    ListUpdates: ({ query }) => ({
      updates: this.updates
        .filter(({ target }) => target.id === query["target.id"])
        .reverse()
        .slice(0, 100),
      next_page: null,
    }),
    DeployStack: (body) => this.#onStack("DeployStack", body, (stack) => this.#up(stack)),
    RestartStack: (body) =>
      this.#onStack("RestartStack", body, ({ container }) => Object.assign(container, { status: "running" })),
    StopStack: (body) =>
      this.#onStack("StopStack", body, ({ container }) => Object.assign(container, { status: "exited" })),
    RunProcedure: ({ procedure }) =>
      this.#execute("RunProcedure", procedure, { type: "Procedure", id: procedure }, () =>
        this.procedures.get(procedure)(),
      ),
  };

  #stack(nameOrId) {
    const stack = [...this.stacks.values()].find(({ id, name }) => nameOrId === id || nameOrId === name);
    if (!stack) throw new Error("Did not find any Stack");
    return stack;
  }

  /** `compose up -d`, which succeeds whatever becomes of the container. */
  #up(stack) {
    const [, image] = /^APP_IMAGE=(\S+)/m.exec(stack.config.environment);
    const commit = stack.tip && (stack.config.commit || stack.tip());
    const ofImage = this.behaviours.get(image.split("@")[1] ?? image);
    const behaviour = { ...ofImage, ...this.behaviours.get(commit) };
    if (behaviour.unpullable) throw new Error("manifest unknown");
    const isSame = stack.container?.image === image && stack.deployed === commit;
    stack.container = isSame
      ? { ...stack.container, status: "running" }
      : { id: newId(), image, status: "running", restarts: 0, behaviour };
    stack.deployed = commit;
    if (!isSame) behaviour.onStart?.(stack);
  }

  #onStack(operation, { stack: name, services }, work) {
    const stack = this.#stack(name);
    const wasBusy = stack.busy;
    stack.busy = true;
    return this.#execute(
      services?.length ? `${operation}Service` : operation,
      stack.name,
      { type: "Stack", id: stack.id },
      () => {
        if (wasBusy) throw new Error("Resource is busy");
        stack.busy = false;
        work(stack);
      },
    );
  }

  /** `success` is true until the Update is complete, whatever it then turns out to be. */
  #execute(operation, name, target, work) {
    const update = {
      id: newId(),
      operation,
      name,
      target,
      status: "InProgress",
      success: true,
      start_ts: ++this.#clock,
    };
    this.updates.push(update);
    setTimeout(async () => {
      try {
        await work();
      } catch {
        update.success = false;
      }
      update.status = "Complete";
    }, 10);
    return this.#view(update);
  }

  #view({ id, operation, status, success, start_ts, target }) {
    return { _id: { $oid: id }, operation, status, success, start_ts, target, logs: [] };
  }
}
