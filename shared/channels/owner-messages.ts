import type { Result } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { TurnRecord } from "./service.ts";

export interface Notice {
  /** A notice is sent once for each key, however often it is handed over. */
  key: string;
  text: string;
}

/** Core's `OwnerMessages` entrypoint, bound as `OWNER`. A notice is labelled with the calling Worker's name. */
export interface OwnerMessagesService {
  notify(request: Envelope<Notice>): Promise<void>;
}

/** Core's `WorkloadMessages` entrypoint, for words that an agent wrote: quoted, and rate-limited. */
export interface WorkloadMessagesService {
  send(request: Envelope<Notice>): Promise<Result>;
}

export type DeliveryRoute = "signal" | "webhook" | "email";

export interface Delivery {
  route: DeliveryRoute;
  /** `dropped` was no longer wanted, and `failed` was given up on. */
  state: "waiting" | "sent" | "failed" | "dropped";
  attempts: number;
  /** Why the last attempt failed, or why it was dropped. */
  reason: string | null;
  changed_at: string;
}

export interface NoticeRecord {
  key: string;
  /** The Worker or workload that it came from. */
  source: string;
  kind: "notice" | "workload" | "prompt" | "outcome" | "reply";
  /** Empty for a reply, whose text is kept only until it is sent. */
  text: string;
  created_at: string;
  deliveries: Delivery[];
}

/** Core's `ChannelRecords` entrypoint, which the console reads. */
export interface ChannelRecordsService {
  /** Recent ones, newest first. */
  notices(request: Envelope): Promise<NoticeRecord[]>;
  turns(request: Envelope): Promise<TurnRecord[]>;
}
