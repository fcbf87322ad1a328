import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { LOOPBACK } from "../stack/ports.ts";

export interface Visit {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A string is served as HTML. A function answers for itself. */
export type ServedPage = string | ((response: ServerResponse, visit: Visit) => void);

/** A web site on loopback, so that the monitors' checks never fetch the user's sources. */
export class PageServer {
  readonly pages = new Map<string, ServedPage>();
  readonly visits: Visit[] = [];
  readonly #server = createServer(async (request, response) => {
    const visit = {
      path: request.url ?? "",
      headers: request.headers,
      body: await text(request).catch(() => ""),
    };
    this.visits.push(visit);
    const page = this.pages.get(visit.path);
    if (typeof page === "function") page(response, visit);
    else response.writeHead(page === undefined ? 404 : 200, { "content-type": "text/html" }).end(page);
  });

  /** As HOST:PORT. */
  get host(): string {
    return `${LOOPBACK}:${(this.#server.address() as AddressInfo).port}`;
  }

  url(path: string): string {
    return `http://${this.host}${path}`;
  }

  visitsTo(path: string): Visit[] {
    return this.visits.filter((visit) => visit.path === path);
  }

  async start(): Promise<this> {
    await once(this.#server.listen(0, LOOPBACK), "listening");
    return this;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }
}
