import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { LOCKED } from "../../shared/calls/stops.ts";
import type { ConversationsService, Letter, Question, Reply } from "../../shared/channels/service.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import type { Env } from "./env.ts";

export { Conversation } from "../../durable-objects/conversation/conversation.ts";

/** A lost phone has the owner's mail and browser on it too, so the lock shuts every channel. */
export class Conversations extends WorkerEntrypoint<Env> implements ConversationsService {
  async accept({ payload }: Envelope<Letter>): Promise<Result> {
    return (await this.#isLocked()) ? LOCKED : this.env.CONVERSATION.getByName(MAIN).accept(payload);
  }

  async ask({ payload }: Envelope<Question>): Promise<Result<ReadableStream<Uint8Array>>> {
    return (await this.#isLocked()) ? LOCKED : this.env.CONVERSATION.getByName(MAIN).ask(payload);
  }

  reply({ payload }: Envelope<Reply>): Promise<void> {
    return this.env.NOTIFIER.getByName(MAIN).reply(payload);
  }

  backlog(): Promise<number> {
    return this.env.CONVERSATION.getByName(MAIN).backlog();
  }

  #isLocked(): Promise<boolean> {
    return this.env.LOGINS.getByName(MAIN).isLocked();
  }
}
