import { type Bindings, secretOf } from "./settings.ts";

/** One upstream as a Worker sees it. `secret` and the values of `headers` are names of secrets. */
export interface Upstream {
  url: string;
  /** The tunnel binding to go through. Without one, the upstream is on the public internet. */
  binding?: string;
  secret?: string;
  headers: Record<string, string>;
  timeoutMs: number;
}

interface UpstreamRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
}

/** Sends one request to a path under the upstream's URL. It throws if no response arrives. */
export type Send = (path: string, request?: UpstreamRequest) => Promise<Response>;

export type Authorize = (secret: string) => Record<string, string>;

const asBearer: Authorize = (secret) => ({ authorization: `Bearer ${secret}` });

/** Redirects are never followed: that would resend a write, and hand the credential to another host. */
export function reach(upstream: Upstream, env: Bindings, authorize: Authorize = asBearer): Send {
  const required = (name: string): string => {
    const value = secretOf(env, name);
    if (value === undefined) throw new Error(`the secret ${name} is missing`);
    return value;
  };
  return async (path, request = {}) => {
    const headers = { ...request.headers, ...(upstream.secret && authorize(required(upstream.secret))) };
    for (const [header, name] of Object.entries(upstream.headers)) headers[header] = required(name);
    const url = path === "" ? upstream.url : upstream.url.replace(/\/+$/, "") + path;
    const signal = request.signal ?? AbortSignal.timeout(upstream.timeoutMs);
    const init = { ...request, headers, signal, redirect: "manual" } as const;
    return upstream.binding ? (env[upstream.binding] as Fetcher).fetch(url, init) : fetch(url, init);
  };
}

export function secretNamesOf(upstream: Pick<Upstream, "secret" | "headers">): string[] {
  return [...(upstream.secret ? [upstream.secret] : []), ...Object.values(upstream.headers)];
}
