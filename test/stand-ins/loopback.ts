import { serve } from "@hono/node-server";

/** A Hono app on a loopback port. After `stop`, it comes back on the same one. */
export class LoopbackServer {
  #server;
  #port = 0;

  get host() {
    return `127.0.0.1:${this.#port}`;
  }

  get url() {
    return `http://${this.host}`;
  }

  async start() {
    const options = {
      fetch: this.app().fetch,
      hostname: "127.0.0.1",
      port: this.#port,
      overrideGlobalObjects: false,
    };
    await new Promise((resolve) => {
      this.#server = serve(options, resolve);
    });
    this.#port = this.#server.address().port;
    return this;
  }

  async stop() {
    const server = this.#server;
    this.#server = undefined;
    if (server) await new Promise((resolve) => server.close(resolve).closeAllConnections());
  }
}
