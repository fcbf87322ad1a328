import { setTimeout as sleep } from "node:timers/promises";
import type { Approval } from "../../shared/calls/approval.ts";
import type { Health } from "../../shared/console/api.ts";
import { CliError } from "../command.ts";

const DRAIN_POLL_MS = 100;

/** The operator's way into a running deployment. */
export class ConsoleClient {
  readonly url: string;
  readonly #headers: Record<string, string>;

  constructor(url: string, headers: Record<string, string>) {
    this.url = url;
    this.#headers = headers;
  }

  /** The response, whatever its status. */
  async send(path: string, init: RequestInit = {}): Promise<Response> {
    try {
      return await fetch(this.url + path, {
        ...init,
        headers: { ...this.#headers, ...init.headers },
        redirect: "manual",
      });
    } catch {
      throw new CliError(
        `Nothing answers at ${this.url}. This command needs a running stack: start \`pantheon dev\`, or deploy.`,
      );
    }
  }

  /** A successful response. Any other becomes an error with the console's own message. */
  async request(path: string, init?: RequestInit): Promise<Response> {
    const response = await this.send(path, init);
    if (response.ok) return response;
    const body = (await response.json().catch(() => null)) as { safe_message?: string } | null;
    throw new CliError(
      body?.safe_message ??
        `${this.url} answered ${response.status}. If it is behind Access, check the service token.`,
    );
  }

  async get<Value>(path: string): Promise<Value> {
    return (await this.request(path)).json();
  }

  async post<Value = null>(path: string, body: unknown = null): Promise<Value> {
    const init = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    return (await this.request(path, init)).json();
  }

  health(): Promise<Health> {
    return this.get("/api/health");
  }

  async approvals(): Promise<Approval[]> {
    return (await this.get<{ approvals: Approval[] }>("/api/approvals")).approvals;
  }

  /** Holds new calls back and waits for running ones, which a restart would leave `unknown`. */
  async drain(limitMs: number): Promise<boolean> {
    await this.post("/api/hold");
    for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(DRAIN_POLL_MS)) {
      if ((await this.health()).ledgers.every(({ running }) => running === 0)) return true;
    }
    return false;
  }
}
