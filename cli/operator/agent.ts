import type { ListedTool } from "../../shared/calls/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import type { ErrorBody } from "../../shared/errors/error.ts";
import type { Credential } from "../../shared/identity/credentials.ts";
import { authenticatedFetch } from "../../shared/identity/signed-request.ts";
import { parseKeepingDigits } from "../../shared/json/exact.ts";
import { STATUS_TOOL } from "../../shared/tools/names.ts";

export interface ToolResult<Content = Record<string, unknown>> {
  content: { type: string; text?: string }[];
  structuredContent: Content;
  isError?: boolean;
}

/** The body of any answer from `/v1/calls`, with its HTTP status. */
export interface Answer<Content = Record<string, unknown>> extends Partial<Omit<ErrorBody, "schema">> {
  status: number;
  result?: ToolResult<Content>;
}

export interface Outcome<Content = Record<string, unknown>> {
  state: string;
  code?: string;
  result?: ToolResult<Content>;
}

/** A client of one workload's HTTP interface. */
export class Agent {
  readonly credential: Credential;
  readonly fetch: ReturnType<typeof authenticatedFetch>;

  constructor(credential: Credential) {
    this.credential = credential;
    this.fetch = authenticatedFetch(credential);
  }

  static withToken(workload: string, { url, token }: { url: string; token: string }): Agent {
    const [key_id = ""] = token.split(".");
    return new Agent({ schema: "pantheon.credential.v1", workload, url, key_id, kind: "token", key: token });
  }

  /** `fields` replace or add to those of the `pantheon.tool-request.v1`. */
  async call<Content = Record<string, unknown>>(
    tool: string,
    args: unknown = {},
    fields: object = {},
  ): Promise<Answer<Content>> {
    const id = newId("req");
    const request = {
      schema: "pantheon.tool-request.v1",
      request_id: id,
      task_id: id,
      purpose: "pantheon call",
      tool,
      arguments: args,
      ...fields,
    };
    const response = await this.fetch("/v1/calls", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(request),
    });
    return { status: response.status, ...(parseKeepingDigits(await response.text()) as object) };
  }

  async toolNames(): Promise<string[]> {
    const { tools = [] } = (await (await this.fetch("/v1/tools")).json()) as { tools?: ListedTool[] };
    return tools.map(({ name }) => name);
  }

  /** Waits for a call that needed approval to end. */
  async outcome<Content = Record<string, unknown>>(
    { approval }: Answer<unknown>,
    waitSeconds = 20,
  ): Promise<Outcome<Content>> {
    const answer = await this.call<Outcome<Content>>(STATUS_TOOL, {
      approval_id: approval?.approval_id,
      wait_seconds: waitSeconds,
    });
    return answer.result?.structuredContent ?? { state: "unavailable", code: answer.code };
  }
}
