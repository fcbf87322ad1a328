import { newSecret } from "../../shared/crypto/ids.ts";
import type { CaptureReady } from "../../shared/monitors/capture.ts";
import type { EventsAnswer, ReadAnswer, RunAnswer } from "../../shared/monitors/service.ts";
import type { Capability, Check, Rig, Stage } from "../gates/capability.ts";
import { PageServer } from "../gates/page-server.ts";
import { until } from "../gates/until.ts";
import type { Answer } from "../operator/agent.ts";

const WORKLOAD = "watcher";
const ENABLED = ["change", "noise", "outage", "redirect", "retry", "restart", "push"];

/** For each stage: a site that monitors may fetch, and one that stands for the private network. */
const servers = new WeakMap<Stage, { site: PageServer; inside: PageServer }>();

function serversOf({ stage }: Rig): { site: PageServer; inside: PageServer } {
  return servers.get(stage) as ReturnType<typeof serversOf>;
}

/** Puts a page up, if one is given, and runs the monitor of that name. */
function run(rig: Rig, monitor_id: string, page?: string, fields?: object): Promise<Answer<RunAnswer>> {
  if (page !== undefined) serversOf(rig).site.pages.set(`/${monitor_id}`, page);
  return rig.stack.agent(WORKLOAD).call("captures.run", { monitor_id }, fields);
}

const changed = ({ result, code }: Answer<RunAnswer>): unknown => result?.structuredContent.changed ?? code;

async function eventsOf({ stack }: Rig, monitorId: string): Promise<CaptureReady[]> {
  const { result } = await stack.agent(WORKLOAD).call<EventsAnswer>("captures.events");
  return result?.structuredContent.events.filter(({ monitor_id }) => monitor_id === monitorId) ?? [];
}

const checks: Check[] = [
  {
    name: "changed content gives one capture and one event, chained and labelled untrusted",
    kind: "positive",
    expected: { events: 2, chained: true, text: "Opens 08:00", classification: "untrusted-external" },
    async run(rig) {
      await run(rig, "change", "<p>Opens 07:00");
      await run(rig, "change", "<p>Opens 08:00");
      const events = await eventsOf(rig, "change");
      const [first, second] = events;
      const read = await rig.stack
        .agent(WORKLOAD)
        .call<ReadAnswer>("captures.read", { capture_id: second?.capture_id });
      const { text, classification } = read.result?.structuredContent ?? {};
      return {
        events: events.length,
        chained: second?.prior_capture_id === first?.capture_id,
        text,
        classification,
      };
    },
  },
  {
    name: "noise gives no event",
    kind: "negative",
    expected: { changed: [true, false], events: 1 },
    async run(rig) {
      const page = (noise: number): string =>
        `<script nonce="${noise}"></script><p>Open <b class="visits">${noise}</b>`;
      const runs = [await run(rig, "noise", page(1)), await run(rig, "noise", page(2))];
      return { changed: runs.map(changed), events: (await eventsOf(rig, "noise")).length };
    },
  },
  {
    name: "a failure is explicit, and never becomes the baseline",
    kind: "negative",
    expected: [true, "connector_unavailable", false],
    async run(rig) {
      return [
        await run(rig, "outage", "Open"),
        await run(rig, "outage", ""),
        await run(rig, "outage", "Open"),
      ].map(changed);
    },
  },
  {
    name: "a private address is reached neither as a source, by redirect nor by argument",
    kind: "negative",
    expected: {
      source: "policy_denied",
      redirect: "policy_denied",
      argument: "validation_failed",
      visits: 0,
    },
    async run(rig) {
      const { site, inside } = serversOf(rig);
      const url = inside.url("/");
      site.pages.set("/redirect", (response) => response.writeHead(302, { location: url }).end());
      return {
        source: changed(await run(rig, "private")),
        redirect: changed(await run(rig, "redirect")),
        argument: (await rig.stack.agent(WORKLOAD).call("captures.run", { monitor_id: "change", url })).code,
        visits: inside.visits.length,
      };
    },
  },
  {
    name: "a monitor is off until enabled, and the fetching Worker holds no secret, tunnel or way to pages",
    kind: "negative",
    expected: { run: "policy_denied", visits: 0, secrets: 0, tunnels: 0, calls: ["core"] },
    async run(rig) {
      const { secrets, upstreams, services } = rig.stack.stack.plan.worker("captures");
      return {
        run: changed(await run(rig, "off", "Open")),
        visits: serversOf(rig).site.visitsTo("/off").length,
        secrets: secrets.size,
        tunnels: upstreams.length,
        calls: [...new Set(services.map(({ worker }) => worker))],
      };
    },
  },
  {
    name: "a repeated request, and a race, give one event",
    kind: "retry",
    expected: { replayed: true, events: 1 },
    async run(rig) {
      const again = { request_id: rig.stage.namespace };
      await Promise.all([run(rig, "retry", "Open", again), run(rig, "retry"), run(rig, "retry")]);
      const replayed = await run(rig, "retry", "Closed", again);
      return { replayed: replayed.status === 200, events: (await eventsOf(rig, "retry")).length };
    },
  },
  {
    name: "the baseline and its event survive a restart",
    kind: "restart",
    expected: { changed: false, sameEvent: [true] },
    async run(rig) {
      const before = (await run(rig, "restart", "Open")).result?.structuredContent;
      return async () => ({
        changed: changed(await run(rig, "restart")),
        sameEvent: (await eventsOf(rig, "restart")).map(({ event_id }) => event_id === before?.event_id),
      });
    },
  },
];

const pushCheck: Check = {
  name: "an event is pushed with the webhook's secret",
  kind: "positive",
  expected: { authenticated: true },
  async run(rig) {
    const event = (await run(rig, "push", "Open")).result?.structuredContent.event_id;
    const { headers } = await until(() =>
      serversOf(rig)
        .site.visitsTo("/webhook")
        .find(({ body }) => JSON.parse(body).event_id === event),
    );
    return { authenticated: headers.authorization === `Bearer ${rig.stage.secrets.CAPTURE_CANARY}` };
  },
};

export default {
  implementation: "shared/monitors",
  isConfigured: ({ monitors, workloads }) =>
    Object.keys(monitors).length > 0 ||
    Object.values(workloads).some(({ tools }) =>
      Object.entries(tools).some(([tool, { connector }]) => tool.startsWith("captures.") && !connector),
    ),
  components: ({ components }) => ("n8n" in components ? ["n8n"] : []),
  // The checks fetch none of the user's sources, so editing a monitor cannot outdate what they showed.
  configuration: ({ capture_webhook }) => capture_webhook ?? null,
  knownGaps: ({ capture_webhook }) =>
    capture_webhook
      ? ["The push is checked against a loopback receiver, so that no workflow of yours is started."]
      : [],
  async stage(stage) {
    const [site, inside] = await Promise.all([new PageServer().start(), new PageServer().start()]);
    for (const server of [site, inside]) stage.onStop(() => server.stop());
    servers.set(stage, { site, inside });
    stage.allowedSources.push(site.host);
    stage.manifest.monitors = {
      ...Object.fromEntries(
        ENABLED.map((id) => [id, { source: site.url(`/${id}`), ignore: ".visits", enabled: true }]),
      ),
      private: { source: inside.url("/"), enabled: true },
      off: { source: site.url("/off") },
    };
    // A workload of its own, so that these events are backlog for no other capability's checks.
    stage.manifest.workloads[WORKLOAD] = {
      tools: { "captures.run": {}, "captures.events": {}, "captures.read": {} },
    };
    if (!stage.real.manifest.capture_webhook) return;
    site.pages.set("/webhook", "");
    stage.secrets.CAPTURE_CANARY = newSecret();
    stage.manifest.capture_webhook = { url: site.url("/webhook"), secret: "CAPTURE_CANARY" };
  },
  checks: ({ capture_webhook }) => (capture_webhook ? [...checks, pushCheck] : checks),
} satisfies Capability;
