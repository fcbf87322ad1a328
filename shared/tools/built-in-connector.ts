import * as z from "zod";
import { ok, type Result } from "../errors/result.ts";
import { validate } from "../errors/validate.ts";
import type { JsonObject } from "../json/canonical.ts";
import type { Cause } from "../platform/envelope.ts";
import type { BuiltInTool } from "./built-in.ts";
import type { Connector, Dispatch, Host, Outcome, Prepared, ToolDefinition } from "./connector.ts";

/** Presents one built-in tool as a connector. */
export class BuiltInConnector implements Connector {
  readonly reference: string;
  readonly #tool: BuiltInTool;
  readonly #host: Host;

  constructor(tool: BuiltInTool, host: Host) {
    // One reference for each family, so that `mimir.*` writes count as going to one connector.
    this.reference = `${host.settings.workload}/built-in/${tool.name.split(".")[0]}`;
    this.#tool = tool;
    this.#host = host;
  }

  async definitions(): Promise<Result<ToolDefinition[]>> {
    const { name, description, input } = this.#tool;
    return ok([{ name, description, inputSchema: z.toJSONSchema(input, { io: "input" }) as JsonObject }]);
  }

  async ping(): Promise<Result<object>> {
    const reached = await this.#tool.ping?.(this.#host);
    return reached?.ok === false ? reached : ok({});
  }

  async prepare(_tool: string, args: JsonObject, cause: Cause): Promise<Result<Prepared>> {
    const input = validate(this.#tool.input, args);
    if (!input.ok) return input;
    return this.#tool.prepare?.(input.value, this.#host, cause) ?? ok({ facts: null });
  }

  async call(_tool: string, args: JsonObject, dispatch: Dispatch): Promise<Outcome> {
    const answer = await this.#tool.run(this.#tool.input.parse(args), this.#host, dispatch);
    if (!answer.ok) {
      return answer.code === "outcome_unknown"
        ? { kind: "lost", reason: answer.reason }
        : { kind: "refused", refusal: answer };
    }
    const { content, blocks, identity = this.#host.settings.workload, classification } = answer.value;
    const text = JSON.stringify(content);
    const result = `{"content":${JSON.stringify(blocks ?? [{ type: "text", text }])},"structuredContent":${text}}`;
    return { kind: "answered", result, isError: false, identity, classification };
  }
}
