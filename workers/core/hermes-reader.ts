import { WorkerEntrypoint } from "cloudflare:workers";
import type { ConversationEntry } from "../../shared/channels/conversation-map.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { builtSettings, isEnabled } from "../../shared/platform/settings.ts";
import { reach, type Send } from "../../shared/platform/upstream.ts";
import {
  listSessions,
  type MessagesRequest,
  type MessagesSlice,
  readMessages,
  type SessionsPage,
} from "../../shared/transcripts/hermes-sessions.ts";
import { type HermesReaderService, TRANSCRIPTS_OFF } from "../../shared/transcripts/service.ts";
import type { CoreTranscriptSettings } from "../../shared/transcripts/settings.ts";
import { conversationMap } from "./conversation-map.ts";
import type { Env } from "./env.ts";

export { MuninnRuns } from "./muninn-runs.ts";

/** Hermes' one key also opens its terminal. This lends out two GET routes, and only their allowlisted fields. */
export class HermesReader extends WorkerEntrypoint<Env> implements HermesReaderService {
  conversations(): Promise<ConversationEntry[]> {
    return conversationMap(this.env);
  }

  sessions({ payload }: Envelope<{ offset: number }>): Promise<Result<SessionsPage>> {
    return this.#whileOn((send) => listSessions(send, payload.offset));
  }

  messages({ payload }: Envelope<MessagesRequest>): Promise<Result<MessagesSlice>> {
    return this.#whileOn((send) => readMessages(send, payload));
  }

  async #whileOn<Value>(read: (send: Send) => Promise<Result<Value>>): Promise<Result<Value>> {
    const settings = builtSettings<CoreTranscriptSettings>();
    return isEnabled(settings, "transcripts") ? read(reach(settings.hermes, this.env)) : TRANSCRIPTS_OFF;
  }
}
