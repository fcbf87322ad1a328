import { setTimeout as sleep } from "node:timers/promises";
import { parseDocument } from "yaml";
import type { NoticeRecord } from "../../shared/channels/owner-messages.ts";
import type { Heard, Listening } from "../../shared/channels/service.ts";
import { withNeeds } from "../../shared/gates/capabilities.ts";
import type { Manifest, ManifestInput } from "../../shared/manifest/manifest.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import { CliError } from "../command.ts";
import { type Deployment, manifestPath } from "../deployment/deployment.ts";
import { readText, writeWhole } from "../files.ts";
import type { Check } from "../gates/capability.ts";
import { newStage } from "../gates/stage.ts";
import { until } from "../gates/until.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { Throwaway } from "../stack/throwaway.ts";
import { progress } from "../terminal.ts";
import { postSignal } from "./signal-webhook.ts";

const WAIT_MINUTES = 10;
const POLL_MS = 300;
const SEND_LIMIT_MS = 2 * MINUTE_MS;

export function isPaired({ owner }: Manifest): Check {
  return {
    name: "the owner is paired (run `pantheon pair`)",
    kind: "positive",
    expected: true,
    run: async () => owner.signal !== undefined,
  };
}

/** Waits for the running deployment's webhook to bring one message. `ready` runs once it is listening. */
export async function hear(api: ConsoleClient, listening: Listening, ready: () => unknown): Promise<Heard> {
  await api.post("/api/pairing", listening);
  try {
    await ready();
    for (
      const deadline = Date.now() + WAIT_MINUTES * MINUTE_MS;
      Date.now() < deadline;
      await sleep(POLL_MS)
    ) {
      const heard = await api.get<Heard | null>("/api/pairing");
      if (heard) return heard;
    }
    throw new CliError(
      `Nothing arrived in ${WAIT_MINUTES} minutes. Check RECEIVE_WEBHOOK_URL and MODE=json-rpc on Signal's REST API.`,
    );
  } finally {
    await api.post("/api/pairing", null);
  }
}

async function requireSent({ api }: Throwaway, kind: NoticeRecord["kind"]): Promise<void> {
  const { state, reason } = await until(async () => {
    const { notices } = await api.get<{ notices: NoticeRecord[] }>("/api/notices");
    return notices.find((notice) => notice.kind === kind)?.deliveries.find(({ attempts }) => attempts > 0);
  }, SEND_LIMIT_MS);
  if (state !== "sent")
    throw new CliError(`Signal's REST API did not send the test message (${reason}). Nothing was saved.`);
}

/**
 * One real approval, of a call that does nothing. The prompt goes out through the user's Signal, and the answer
 * comes in through the running deployment's webhook. The Ledger is a throwaway one, because the running
 * deployment does not know this owner yet.
 */
export async function testApproval(deployment: Deployment, api: ConsoleClient, owner: string): Promise<void> {
  const stack = new Throwaway();
  const stops: (() => unknown)[] = [];
  try {
    const { manifest, first, secrets, canary } = await newStage(
      deployment,
      stack.dir,
      (stop) => void stops.push(stop),
    );
    await stack.start({
      manifest: {
        ...manifest,
        owner: { ...manifest.owner, signal: owner },
        signal: { ...deployment.input.signal, chat: false, approvals: true } as ManifestInput["signal"],
        workloads: {
          pairing: { ...first, tools: { "pairing.test": { connector: "canary", name: "write" } } },
        },
      },
      secrets,
      otherSecrets: deployment.secret,
      capabilities: withNeeds(["signal-approval", "writes"]),
    });
    const agent = stack.agent("pairing");
    const asked = await agent.call("pairing.test", { text: "A test from pantheon pair. It does nothing." });
    const [{ short_id: phrase } = { short_id: "" }] = await stack.api.approvals();
    const answer = await hear(api, { phrase, sender: owner }, async () => {
      await requireSent(stack, "prompt");
      progress("A test approval is on its way to your phone. Approve it there.");
    });
    await postSignal(stack, { ...answer, sentAtMs: Date.now() });
    await requireSent(stack, "reply");
    if ((await agent.outcome(asked, 5)).state !== "succeeded" || canary.received.length !== 1)
      throw new CliError("The test was not approved, so nothing was saved. Run `pantheon pair` again.");
    await requireSent(stack, "outcome");
  } finally {
    await stack.dispose();
    await Promise.all(stops.map((stop) => stop()));
  }
}

/** Where the environment overrides the owner's account, that is what changes. */
export function saveOwner({ dir, environment }: Deployment, uuid: string): void {
  const document = parseDocument(readText(manifestPath(dir)));
  const override = ["environments", environment, "owner", "signal"];
  document.setIn(document.hasIn(override) ? override : ["owner", "signal"], uuid);
  writeWhole(manifestPath(dir), document.toString({ lineWidth: 0 }), 0o644);
}
