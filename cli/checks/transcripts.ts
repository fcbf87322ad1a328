import { newSecret } from "../../shared/crypto/ids.ts";
import { EMPTY_CHAIN, follows } from "../../shared/transcripts/chain.ts";
import type { TranscriptStatus } from "../../shared/transcripts/service.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { type Leased, ScriptedMuninn } from "../transcripts/muninn.ts";
import { converse, published } from "../transcripts/synthetic-conversation.ts";

function statusOf({ stack }: Rig): Promise<TranscriptStatus> {
  return stack.api.get("/api/transcripts");
}

async function leased(muninn: ScriptedMuninn): Promise<Leased> {
  const lease = await muninn.lease();
  if (!lease) throw new Error("No window was published.");
  return lease;
}

const checks: Check[] = [
  {
    name: "a conversation seen twice is published once, redacted and chained",
    kind: "positive",
    expected: { published: [0, 1, 0], chained: true, roles: ["user", "assistant"], kept: true, leaked: 0 },
    async run(rig) {
      const hidden = [`ghp_${newSecret().slice(0, 36)}`, String(rig.stage.secrets.CANARY_FIRST)];
      const { sessionId, pass } = await converse(
        rig,
        "redacted",
        `Invented values: MAX_TOKENS=4096 ${hidden.join(" ")}`,
      );
      const counts = [(await pass()).published, (await pass()).published, (await pass()).published];
      const [reviewed] = await new ScriptedMuninn(rig.first).drain();
      const text = JSON.stringify(reviewed ?? null);
      return {
        published: counts,
        chained: reviewed !== undefined && follows(reviewed.manifest, EMPTY_CHAIN),
        roles: [...new Set(reviewed?.window.messages.map(({ role }) => role))],
        kept: text.includes("MAX_TOKENS=4096"),
        leaked: [...hidden, sessionId].filter((value) => text.includes(value)).length,
      };
    },
  },
  {
    name: "a URL with credentials defers its window",
    kind: "negative",
    expected: { published: 0, reason: "credential_url" },
    async run(rig) {
      const { sessionId, pass } = await converse(
        rig,
        "deferred",
        "Do not open https://ada:invented@pantheon.invalid/",
      );
      await pass();
      const report = await pass();
      const { deferred } = await statusOf(rig);
      return {
        published: report.published,
        reason: deferred.find(({ session_id }) => session_id === sessionId)?.reason,
      };
    },
  },
  {
    name: "the checkpoint moves only by one, under the lease, after a draft, and a repeat changes nothing",
    kind: "retry",
    expected: { refused: [409, 409, 409, 409, 409], outsider: 403, before: 0, commits: [200, 200], after: 1 },
    async run(rig) {
      await published(rig, "committed");
      const muninn = new ScriptedMuninn(rig.first);
      const lease = await leased(muninn);
      const { sequence } = lease.manifest;
      const moved = async (): Promise<number> =>
        (await statusOf(rig)).checkpoint.committed_sequence - (sequence - 1);
      const undrafted = await muninn.commit(lease, "call_invented");
      const changeId = await muninn.draft(lease);
      const refused = [
        undrafted,
        await rig.first.call("transcripts.lease"),
        await muninn.commit(lease, changeId, { sequence: sequence + 1 }),
        await muninn.commit(lease, changeId, { sequence: sequence - 1 }),
        await muninn.commit(lease, changeId, { lease_reference: "lease_invented" }),
      ];
      return {
        refused: refused.map(({ status }) => status),
        outsider: (await rig.second.call("transcripts.lease")).status,
        before: await moved(),
        commits: [
          (await muninn.commit(lease, changeId)).status,
          (await muninn.commit(lease, changeId)).status,
        ],
        after: await moved(),
      };
    },
  },
  {
    name: "a lease and the exporter's place survive a restart",
    kind: "restart",
    expected: { republished: 0, commit: 200 },
    async run(rig) {
      const { pass } = await published(rig, "restarted");
      const muninn = new ScriptedMuninn(rig.first);
      const lease = await leased(muninn);
      return async () => ({
        republished: (await pass()).published + (await pass()).published,
        commit: (await muninn.commit(lease, await muninn.draft(lease))).status,
      });
    },
  },
];

export default {
  implementation: "shared/transcripts",
  isConfigured: ({ transcripts }) => transcripts !== undefined,
  components: () => ["hermes"],
  configuration: ({ hermes, owner, transcripts }) => {
    const { schedules: _, ...exporter } = transcripts ?? {};
    return [hermes?.url, owner.id, owner.signal, exporter];
  },
  leavesTrace: () => true,
  knownGaps: () => [
    "Hermes does not say whether a session of its own gateway was a group. List such sources under transcripts.groups.",
  ],
  stage({ real, manifest, first }) {
    manifest.hermes ??= real.input.hermes && { ...real.input.hermes, workload: undefined };
    // With no source allowed, none of the user's own conversations is read.
    manifest.transcripts = { sources: [], quiet_period: 0, lease: "6h" };
    for (const tool of ["lease", "read", "commit"]) first.tools[`transcripts.${tool}`] = {};
  },
  checks: () => checks,
} satisfies Capability;
