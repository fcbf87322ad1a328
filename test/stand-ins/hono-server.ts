import { LoopbackServer, listenerOf } from "../../cli/gates/loopback.ts";

/** Serves the Hono app that a subclass gives as `app()`. */
export class HonoServer extends LoopbackServer {
  #app;

  constructor() {
    super(listenerOf((...request) => this.#app.fetch(...request)));
  }

  get url() {
    return this.origin;
  }

  start() {
    this.#app = this.app();
    return super.start();
  }
}
