import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { LOOPBACK } from "../stack/ports.ts";
import type { Stage } from "./capability.ts";

type Handler = (request: Request) => Response | Promise<Response>;

/** An HTTP server on a free loopback port. After `stop`, it comes back on the same one. */
export class LoopbackServer {
  readonly #listener: RequestListener;
  #server: Server | undefined;
  #port = 0;

  constructor(listener: RequestListener) {
    this.#listener = listener;
  }

  /** As HOST:PORT. */
  get host(): string {
    return `${LOOPBACK}:${this.#port}`;
  }

  get origin(): string {
    return `http://${this.host}`;
  }

  async start(): Promise<this> {
    const server = createServer(this.#listener);
    await once(server.listen(this.#port, LOOPBACK), "listening");
    this.#port = (server.address() as AddressInfo).port;
    this.#server = server;
    return this;
  }

  /** Cuts open connections, as a crash would. */
  async stop(): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    if (server) await new Promise((resolve) => server.close(resolve).closeAllConnections());
  }
}

export function listenerOf(handle: Handler): RequestListener {
  return getRequestListener(handle, { overrideGlobalObjects: false });
}

export function serveOnLoopback(handle: Handler): Promise<LoopbackServer> {
  return new LoopbackServer(listenerOf(handle)).start();
}

/** Serves until the stage stops, and gives the origin. */
export async function serveFor(stage: Stage, handle: Handler): Promise<string> {
  const server = await serveOnLoopback(handle);
  stage.onStop(() => server.stop());
  return server.origin;
}
