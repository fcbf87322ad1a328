import { WorkerEntrypoint } from "cloudflare:workers";
import { Hono } from "hono";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import type { Heard, Listening, PairingService } from "../../shared/channels/service.ts";
import { NOT_FOUND } from "../../shared/errors/error.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, refuse } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { approvals } from "./approvals.ts";
import { chat } from "./chat.ts";
import { discovery } from "./discovery.ts";
import { receiveEmail } from "./email.ts";
import { type App, type Env, inboxOf } from "./env.ts";
import { refusalResponse } from "./http.ts";
import { responses } from "./responses.ts";
import { signal } from "./signal.ts";

export { Inbox } from "../../durable-objects/inbox/inbox.ts";

const NO_ROUTE = refuse(
  "validation_failed",
  NOT_FOUND,
  "The routes are POST /v1/chat/completions, POST /v1/responses and GET /v1/models.",
);

const app = new Hono<App>()
  .route("/", signal)
  .route("/", chat)
  .route("/", responses)
  .route("/", approvals)
  .route("/", discovery)
  .notFound(() => refusalResponse(NO_ROUTE))
  .onError((error) => {
    logFailure("A request", error);
    return refusalResponse(INTERNAL_ERROR);
  });

export class Pairing extends WorkerEntrypoint<Env> implements PairingService {
  listen({ payload }: Envelope<Listening | null>): Promise<void> {
    return inboxOf(this.env).listen(payload);
  }

  heard(): Promise<Heard | null> {
    return inboxOf(this.env).heard();
  }
}

export const Steward = stewardOf(() => [{ binding: "INBOX", name: MAIN }]);

/** The entrypoint for an address that other machines can reach. No route trusts where a request comes from. */
export const Exposed = { fetch: app.fetch };

export default { fetch: app.fetch, email: receiveEmail };
