import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";

export * from "./audit.ts";
export * from "./capture-webhook.ts";
export * from "./conversations.ts";
export * from "./hermes-reader.ts";
export * from "./logins.ts";
export * from "./owner-messages.ts";
export * from "./probes.ts";

export const Steward = stewardOf(() => [
  { binding: "LOGINS", name: MAIN },
  { binding: "CONVERSATION", name: MAIN },
  { binding: "NOTIFIER", name: MAIN },
  { binding: "AUDIT_ARCHIVE", name: MAIN },
]);

export { default } from "../../shared/platform/rpc-only.ts";
