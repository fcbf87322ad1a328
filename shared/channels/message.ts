export const CHANNELS = ["signal", "webui", "email", "affine"] as const;
export type Channel = (typeof CHANNELS)[number];

export interface EmailRoute {
  channel: "email";
  recipient: string;
  subject: string;
  /** The thread's message ids, oldest first. The last is the one being answered. */
  references: string[];
}

/** The routes on which we can write first. The others answer only within a request. */
export type PushRoute = { channel: "signal"; recipient: string } | EmailRoute;
