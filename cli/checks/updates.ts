import { reading } from "../../shared/broker/json-api.ts";
import { Komodo } from "../../shared/broker/komodo.ts";
import type { UpdatesOverview } from "../../shared/broker/service.ts";
import type { KomodoSettings } from "../../shared/broker/settings.ts";
import { probeApplication } from "../../shared/broker/updates/health.ts";
import { driftOf, observe } from "../../shared/broker/updates/pin.ts";
import type { UpdateProposal } from "../../shared/broker/updates/proposal.ts";
import { comparePin } from "../../shared/gates/pins.ts";
import type { BrokerEntry } from "../../shared/manifest/broker.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import { CANARY_COMPONENT, CanaryStack } from "../broker/canary-stack.ts";
import { directSlice, pinsOf } from "../broker/settings.ts";
import type { Capability, Check, Rig, Stage } from "../gates/capability.ts";
import { until } from "../gates/until.ts";

const ROLLOUT_LIMIT_MS = 12 * MINUTE_MS;
const POLL_MS = 200;

const NO_CANARY = "The manifest names no spare stack under broker.canary, so no rollback can be tried.";

const canaries = new WeakMap<Stage, CanaryStack>();

function canaryOf({ stage }: Rig): CanaryStack {
  return canaries.get(stage) as CanaryStack;
}

async function propose({ first }: Rig): Promise<UpdateProposal> {
  const answer = await first.call<UpdateProposal>("update.check", {
    component: CANARY_COMPONENT,
    channel: "prerelease",
  });
  if (!answer.result) throw new Error(answer.safe_message);
  return answer.result.structuredContent;
}

async function apply({ first, stack }: Rig, { proposal_id }: UpdateProposal): Promise<void> {
  const asked = await first.call("update.apply", { proposal_id });
  await stack.decide(asked, "approve_once");
  const { state, code } = await first.outcome(asked);
  if (state !== "succeeded")
    throw new Error(`The update did not start: ${asked.safe_message} (${state}, ${code})`);
}

function ending({ first }: Rig, { proposal_id }: UpdateProposal): Promise<string> {
  const stateOf = async (): Promise<string | undefined> => {
    const proposal = (await first.call<UpdateProposal>("update.status", { proposal_id })).result
      ?.structuredContent;
    return proposal?.remaining_steps.length === 0 ? proposal.state : undefined;
  };
  return until(stateOf, ROLLOUT_LIMIT_MS, POLL_MS);
}

const onCanary: Check[] = [
  {
    name: "a request that names a stack, an image, a path or a command is refused",
    kind: "negative",
    expected: Array(5).fill("validation_failed"),
    async run({ first }) {
      const extras = ["stack", "image", "path", "command"].map((key) => ({
        component: CANARY_COMPONENT,
        [key]: "x",
      }));
      const requests = [...extras, { component: "unlisted" }];
      return Promise.all(requests.map(async (request) => (await first.call("update.check", request)).code));
    },
  },
  {
    name: "a forced health failure rolls the canary back to its recorded version",
    kind: "negative",
    expected: { state: "rolled-back", running: "older", deployments: 2 },
    async run(rig) {
      const canary = canaryOf(rig);
      const deployments = await canary.reset();
      const proposal = await propose(rig);
      // The probe goes on reporting the older version, as a deployment that only seemed to work would.
      await apply(rig, proposal);
      return {
        state: await ending(rig, proposal),
        running: await canary.running(),
        deployments: await deployments(),
      };
    },
  },
  {
    name: "an approved update deploys the canary by digest, and not before",
    kind: "positive",
    expected: { before: 0, state: "succeeded", running: "newer", deployments: 1 },
    async run(rig) {
      const canary = canaryOf(rig);
      const deployments = await canary.reset();
      const proposal = await propose(rig);
      await rig.first.call("update.apply", { proposal_id: proposal.proposal_id });
      const before = await deployments();
      canary.reported = canary.newer;
      await apply(rig, proposal);
      return {
        before,
        state: await ending(rig, proposal),
        running: await canary.running(),
        deployments: await deployments(),
      };
    },
  },
  {
    name: "an applied proposal cannot be applied again, and no downgrade is offered",
    kind: "retry",
    expected: { again: "conflict", next: "up-to-date" },
    async run(rig) {
      const [applied] = (await rig.stack.api.get<UpdatesOverview>("/api/updates")).proposals;
      const again = await rig.first.call("update.apply", { proposal_id: applied?.proposal_id });
      return { again: again.code, next: (await propose(rig)).state };
    },
  },
  {
    name: "an update that a restart interrupts carries on, and deploys once",
    kind: "restart",
    expected: { state: "succeeded", running: "newer", deployments: 1 },
    async run(rig) {
      const canary = canaryOf(rig);
      const deployments = await canary.reset();
      const proposal = await propose(rig);
      // A probe that never answers keeps the job in its health step until the restart.
      const { promise, resolve } = Promise.withResolvers<string>();
      canary.reported = promise;
      canary.probes = 0;
      await apply(rig, proposal);
      await until(() => canary.probes > 0, ROLLOUT_LIMIT_MS);
      return async () => {
        resolve(canary.newer);
        return {
          state: await ending(rig, proposal),
          running: await canary.running(),
          deployments: await deployments(),
        };
      };
    },
  },
];

/** The real stacks are only read, and from here: the throwaway broker has never heard of them. */
function runsItsPin({ broker, components: pins }: Manifest, name: string): Check {
  return {
    name: `${name} runs what its stack and the manifest pin`,
    kind: "probe",
    expected: "ok",
    async run({ stage }) {
      const { komodo, components, env } = directSlice(broker as BrokerEntry, stage.real);
      const component = components.find((candidate) => candidate.name === name);
      if (!component) return "missing";
      const seen = await reading(() =>
        observe(new Komodo((komodo as KomodoSettings).upstream, env), component),
      );
      const { probe } = component.health;
      const result = probe && (await probeApplication(probe, env));
      const pinned = result && comparePin({ name, component: component.pin, result }, pins[component.pin]);
      const verdict = (seen.ok ? driftOf(component, seen.value) : seen) ?? pinned;
      return !verdict || verdict.ok ? "ok" : verdict.message;
    },
  };
}

export default {
  implementation: "shared/broker/updates",
  isConfigured: ({ broker }) => Object.keys(broker?.components ?? {}).length > 0,
  components: ({ broker }) => ["komodo", ...pinsOf(broker as BrokerEntry)],
  configuration: ({ broker }) => [
    broker?.komodo,
    broker?.components,
    broker?.canary,
    Object.values(broker?.components ?? {}).map(
      ({ releases }) => releases && broker?.forges[releases.forge]?.url,
    ),
  ],
  leavesTrace: () => true,
  knownGaps: ({ broker }) => [
    ...(broker?.canary ? [] : [NO_CANARY]),
    ...Object.entries(broker?.components ?? {}).flatMap(([name, { health, recovery }]) => [
      recovery.backup
        ? `${name}'s backup and restore procedures are not run by these checks.`
        : `${name} has no backup procedure, so a rollback restores its image and not its data.`,
      ...(health.probe ? [] : [`${name} has no health probe of its own.`]),
    ]),
  ],
  movedPins: (api) => api.get("/api/updates/pins"),
  async stage(stage) {
    const canary = stage.real.manifest.broker?.canary;
    if (!canary) return;
    canaries.set(stage, await new CanaryStack(stage, canary.tags).start());
    for (const tool of ["update.check", "update.apply", "update.status"]) stage.first.tools[tool] = {};
  },
  checks: (manifest) => [
    ...Object.keys(manifest.broker?.components ?? {}).map((name) => runsItsPin(manifest, name)),
    ...(manifest.broker?.canary
      ? onCanary
      : [
          {
            name: "a canary stack is named",
            kind: "positive" as const,
            expected: "ok",
            run: async () => NO_CANARY,
          },
        ]),
  ],
} satisfies Capability;
