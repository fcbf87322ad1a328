import type * as z from "zod";
import { type Refusal, type Result, refuse } from "../errors/result.ts";
import { readBounded } from "../platform/bounded-body.ts";
import type { Send } from "../platform/upstream.ts";

/** A hundred releases with their notes come to a few megabytes. */
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

/** An upstream did not do as asked. Its own words are left out, because they may quote a secret. */
export class UpstreamFailure extends Error {
  /** Absent if no answer arrived. */
  readonly status: number | undefined;

  constructor(upstream: string, status?: number, what = `answered ${status}`) {
    super(`${upstream} ${status === undefined ? "did not answer" : what}.`);
    this.status = status;
  }

  /** Whether the request was certainly not carried out. */
  get wasRejected(): boolean {
    return this.status !== undefined && this.status >= 400 && this.status < 500;
  }

  get refusal(): Refusal {
    const isCredential = this.status === 401 || this.status === 403;
    const message = isCredential ? `${this.message} Check its credential and rate limit.` : this.message;
    return refuse("connector_unavailable", isCredential ? "wrong_credential" : "unreachable", message);
  }
}

/** For work that changes nothing upstream: an outage becomes a refusal. */
export async function reading<Value>(
  work: () => Result<Value> | Promise<Result<Value>>,
): Promise<Result<Value>> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof UpstreamFailure) return error.refusal;
    throw error;
  }
}

/** Gives null in place of a failure with this status. */
export function nullOn(status: number): (error: unknown) => null {
  return (error) => {
    if (error instanceof UpstreamFailure && error.status === status) return null;
    throw error;
  };
}

/** One upstream's JSON API. Anything but a 2xx of the expected shape throws `UpstreamFailure`. */
export class JsonApi {
  readonly #name: string;
  readonly #send: Send;
  readonly #headers: Record<string, string>;

  constructor(name: string, send: Send, headers: Record<string, string> = {}) {
    this.#name = name;
    this.#send = send;
    this.#headers = { "user-agent": "pantheon", "content-type": "application/json", ...headers };
  }

  get<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema>> {
    return this.send("GET", path, undefined, schema);
  }

  async send<Schema extends z.ZodType>(
    method: string,
    path: string,
    body: object | undefined,
    schema: Schema,
  ): Promise<z.output<Schema>> {
    const { response, bytes } = await this.#exchange(method, path, body).catch(() => {
      throw new UpstreamFailure(this.#name);
    });
    if (!response.ok) throw new UpstreamFailure(this.#name, response.status);
    if (!bytes) throw new UpstreamFailure(this.#name, response.status, "gave too large an answer");
    try {
      return schema.parse(JSON.parse(bytes.toString() || "null"));
    } catch {
      throw new UpstreamFailure(this.#name, response.status, "gave an answer of an unexpected form");
    }
  }

  async #exchange(
    method: string,
    path: string,
    body: object | undefined,
  ): Promise<{ response: Response; bytes: Buffer | null }> {
    const response = await this.#send(path, { method, headers: this.#headers, body: JSON.stringify(body) });
    return { response, bytes: await readBounded(response, MAX_ANSWER_BYTES) };
  }
}
