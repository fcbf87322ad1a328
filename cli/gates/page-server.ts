import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { LoopbackServer } from "./loopback.ts";

interface Visit {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A string is served as HTML. A function answers for itself. */
type ServedPage = string | ((response: ServerResponse, visit: Visit) => void);

/** A web site on loopback, so that the monitors' checks never fetch the user's sources. */
export class PageServer extends LoopbackServer {
  readonly pages = new Map<string, ServedPage>();
  readonly visits: Visit[] = [];

  constructor() {
    super((request, response) => this.#serve(request, response));
  }

  url(path: string): string {
    return `${this.origin}${path}`;
  }

  visitsTo(path: string): Visit[] {
    return this.visits.filter((visit) => visit.path === path);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const visit = {
      path: request.url ?? "",
      headers: request.headers,
      body: await text(request).catch(() => ""),
    };
    this.visits.push(visit);
    const page = this.pages.get(visit.path);
    if (typeof page === "function") page(response, visit);
    else response.writeHead(page === undefined ? 404 : 200, { "content-type": "text/html" }).end(page);
  }
}
