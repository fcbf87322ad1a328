import { text } from "node:stream/consumers";
import type { Summary, Trace } from "../../shared/audit/history.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import type { Capability, Check, Rig, Stage } from "../gates/capability.ts";
import { LoopbackServer } from "../gates/loopback.ts";
import { until } from "../gates/until.ts";

const HOP_HEADERS = ["host", "connection", "content-length", "transfer-encoding"];

/** Stands between the throwaway stack and the real Grafana, to see what leaves and to stage an outage. */
interface Relay {
  isDown: boolean;
  turnedAway: number;
  pushes: { body: string; status: number }[];
}

const relays = new WeakMap<Stage, Relay>();

async function startRelay(stage: Stage, url: string): Promise<string> {
  const relay: Relay = { isDown: false, turnedAway: 0, pushes: [] };
  relays.set(stage, relay);
  const server = new LoopbackServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    if (relay.isDown || body === "") {
      relay.turnedAway++;
      return void response.writeHead(503).end();
    }
    const headers = Object.entries(request.headers).filter(([name]) => !HOP_HEADERS.includes(name)) as [
      string,
      string,
    ][];
    const answer = await fetch(url, { method: "POST", headers, body, redirect: "manual" }).catch(
      () => undefined,
    );
    await answer?.body?.cancel();
    relay.pushes.push({ body, status: answer?.status ?? 502 });
    response.writeHead(answer?.status ?? 502).end();
  });
  await server.start();
  stage.onStop(() => server.stop());
  return `${server.origin}/loki/api/v1/push`;
}

function relayOf({ stage }: Rig): Relay {
  return relays.get(stage) as Relay;
}

/** Makes a call, and gives its HTTP status and its last record. */
async function called(
  { first, stack }: Rig,
  argument: string,
): Promise<{ status: number; record: AuditRecord }> {
  const { status, request_id } = await first.call("canary.echo", { text: argument });
  const { records } = await stack.api.get<Trace>(`/api/audit/trace/${request_id}`);
  return { status, record: records.at(-1) as AuditRecord };
}

/** The push that carried the record or, so that a wrong token fails at once, any that Grafana turned down. */
function pushOf(rig: Rig, { event_id }: AuditRecord): Promise<Relay["pushes"][number]> {
  return until(() =>
    relayOf(rig).pushes.find(({ body, status }) => body.includes(event_id) || status >= 300),
  );
}

/** Makes a call during an outage, and waits until a push has failed. */
async function calledWhileDown(rig: Rig): ReturnType<typeof called> {
  const relay = Object.assign(relayOf(rig), { isDown: true, turnedAway: 0 });
  const call = await called(rig, "during an outage");
  await until(() => relay.turnedAway > 0 || relay.pushes.some(({ status }) => status >= 300));
  return call;
}

const checks: Check[] = [
  {
    name: "Grafana accepts a call's records",
    kind: "positive",
    expected: { status: 204, rejected: 0 },
    async run(rig) {
      const { status } = await pushOf(rig, (await called(rig, "copied")).record);
      const { grafana } = await rig.stack.api.get<Summary>("/api/audit/summary");
      return { status, rejected: grafana?.rejected };
    },
  },
  {
    name: "the copy holds no argument, and no hash that would confirm a guess at one",
    kind: "negative",
    expected: { copied: true, leaked: [] },
    async run(rig) {
      const { record } = await called(rig, rig.stage.namespace);
      const { body } = await pushOf(rig, record);
      const { argument_hash, result_hash, hash, previous_hash, request_id } = record;
      const withheld = {
        argument: rig.stage.namespace,
        argument_hash,
        result_hash,
        hash,
        previous_hash,
        request_id,
      };
      const leaked = Object.entries(withheld).filter(([, value]) => body.includes(value ?? ""));
      return { copied: body.includes(record.event_id), leaked: leaked.map(([name]) => name) };
    },
  },
  {
    name: "a call goes through during an outage, and its records follow afterwards",
    kind: "retry",
    expected: { call: 200, push: 204 },
    async run(rig) {
      const { status, record } = await calledWhileDown(rig);
      relayOf(rig).isDown = false;
      return { call: status, push: (await pushOf(rig, record)).status };
    },
  },
  {
    name: "records that wait through a restart are still sent",
    kind: "restart",
    expected: 204,
    async run(rig) {
      const { record } = await calledWhileDown(rig);
      return async () => {
        relayOf(rig).isDown = false;
        return (await pushOf(rig, record)).status;
      };
    },
  },
];

export default {
  implementation: "durable-objects/audit-archive",
  isConfigured: ({ audit }) => audit.grafana !== undefined,
  configuration: ({ audit }) => audit.grafana,
  leavesTrace: () => true,
  knownGaps: () => [
    "A token that only writes cannot read the copy back, so the checks stop at Grafana's 204.",
  ],
  async stage(stage) {
    const { grafana } = stage.real.manifest.audit;
    if (!grafana) return;
    const { user, secret, headers, labels } = grafana;
    const url = await startRelay(stage, grafana.url);
    stage.manifest.audit = {
      grafana: { url, user, secret, headers, labels: { ...labels, environment: "verify" } },
    };
  },
  checks: () => checks,
} satisfies Capability;
