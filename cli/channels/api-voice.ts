import { newSecret } from "../../shared/crypto/ids.ts";
import type { Voice } from "./channel-checks.ts";
import { oncePerStage } from "./relays.ts";

interface Api<Answer> {
  channel: "webui" | "affine";
  path: string;
  /** The name of its generated key. */
  key: string;
  body(text: string): object;
  textOf(answer: Answer): string | undefined;
}

/** The voice of a channel that answers within the request. A stranger is whoever has another key. */
export function apiVoice<Answer>({ channel, path, key, body, textOf }: Api<Answer>): Voice {
  const heardOn = oncePerStage((): string[] => []);
  return {
    channel,
    async say({ stage, stack: { stack } }, { id, text, from }) {
      const secret = from === "owner" ? stack.plan.deployment.keys.get(key) : newSecret();
      const response = await fetch(`${stack.local.channels?.url}${path}`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${secret}`,
          "content-type": "application/json",
          "idempotency-key": id,
        },
        body: JSON.stringify(body(text)),
      });
      const answer = await response.json<Answer & { safe_message?: string }>();
      if (from === "owner")
        heardOn(stage).push((response.ok && textOf(answer)) || `Pantheon: ${answer.safe_message}`);
    },
    heard: ({ stage }) => heardOn(stage),
  };
}
