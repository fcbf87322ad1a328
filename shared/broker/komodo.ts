import * as z from "zod";
import type { Bindings } from "../platform/settings.ts";
import { reach, type Upstream } from "../platform/upstream.ts";
import { JsonApi, UpstreamFailure } from "./json-api.ts";

const ObjectId = z.object({ $oid: z.string() }).transform(({ $oid }) => $oid);

const Stack = z.object({
  _id: ObjectId,
  config: z.object({
    /** It can hold secrets: it is read, changed in one line and written back, and never stored. */
    environment: z.string().default(""),
    auto_update: z.boolean().default(false),
    commit: z.string().default(""),
  }),
  info: z.object({ deployed_hash: z.string().nullish() }).default({}),
});
export type Stack = z.output<typeof Stack>;

const Container = z.object({
  Id: z.string().nullish(),
  RestartCount: z.number().nullish(),
  State: z.object({
    Status: z.string(),
    ExitCode: z.number().nullish(),
    OOMKilled: z.boolean().nullish(),
    Health: z.object({ Status: z.string().nullish() }).nullish(),
  }),
  Config: z.object({ Image: z.string(), Env: z.array(z.string()).nullish() }),
});
export type Container = z.output<typeof Container>;

const Update = z.object({ _id: ObjectId, status: z.string(), success: z.boolean() });

const Updates = z.object({
  updates: z.array(z.object({ id: z.string(), operation: z.string(), start_ts: z.number() })),
});

const Log = z.object({ stdout: z.string().default(""), stderr: z.string().default("") });

export type Execution =
  | { operation: "DeployStack" | "RestartStack" | "StopStack"; stack: string; services: string[] }
  | { operation: "RunProcedure"; procedure: string };

export class Komodo {
  readonly #api: JsonApi;

  constructor(upstream: Upstream, env: Bindings) {
    this.#api = new JsonApi(
      "Komodo",
      reach(upstream, env, (secret) => ({ "x-api-secret": secret })),
    );
  }

  /** Unlike `GET /version`, this needs the key. */
  version(): Promise<{ version: string }> {
    return this.#call("read/GetVersion", {}, z.object({ version: z.string() }));
  }

  stack(stack: string): Promise<Stack> {
    return this.#call("read/GetStack", { stack }, Stack);
  }

  /** Null if there is none. Komodo's status does not tell that from a lack of permission. */
  container(stack: string, service: string): Promise<Container | null> {
    return this.#call("read/InspectStackContainer", { stack, service }, Container).catch((error) => {
      if (error instanceof UpstreamFailure && (error.wasRejected || error.status === 500)) return null;
      throw error;
    });
  }

  async log(stack: string, service: string, tail: number): Promise<string> {
    const { stdout, stderr } = await this.#call(
      "read/GetStackLog",
      { stack, services: [service], tail },
      Log,
    );
    return [stdout, stderr].filter(Boolean).join("\n");
  }

  async isBusy(stack: string): Promise<boolean> {
    const flags = await this.#call("read/GetStackActionState", { stack }, z.record(z.string(), z.unknown()));
    return Object.values(flags).some(Boolean);
  }

  async configure(id: string, config: { environment: string; commit?: string }): Promise<void> {
    await this.#call("write/UpdateStack", { id, config }, z.unknown());
  }

  /** Gives the id of an Update, which has only started. */
  async execute({ operation, ...parameters }: Execution): Promise<string> {
    return (await this.#call(`execute/${operation}`, parameters, Update))._id;
  }

  async outcome(id: string): Promise<"running" | "succeeded" | "failed"> {
    const { status, success } = await this.#call("read/GetUpdate", { id }, Update);
    if (status !== "Complete") return "running";
    return success ? "succeeded" : "failed";
  }

  /** Recent runs of the same operation on the same target, oldest first, by Komodo's own clock. */
  async history(execution: Execution): Promise<{ id: string; start_ts: number }[]> {
    const { _id } = await ("stack" in execution
      ? this.stack(execution.stack)
      : this.#call("read/GetProcedure", { procedure: execution.procedure }, z.object({ _id: ObjectId })));
    const { updates } = await this.#call(
      "read/ListUpdates",
      { query: { "target.id": _id }, page: 0 },
      Updates,
    );
    // For named services, `DeployStack` may be recorded as `DeployStackService`.
    return updates
      .filter(({ operation }) => operation.startsWith(execution.operation))
      .sort((a, b) => a.start_ts - b.start_ts);
  }

  #call<Schema extends z.ZodType>(name: string, body: object, schema: Schema): Promise<z.output<Schema>> {
    return this.#api.send("POST", `/${name}`, body, schema);
  }
}
