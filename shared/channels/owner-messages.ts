import type { Envelope } from "../platform/envelope.ts";

export interface Notice {
  /** A notice is sent once for each key, however often it is handed over. */
  key: string;
  text: string;
}

/** Core's `OwnerMessages` entrypoint, bound as `OWNER`. A notice is labelled with the calling Worker's name. */
export interface OwnerMessagesService {
  notify(request: Envelope<Notice>): Promise<void>;
}
