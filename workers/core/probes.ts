import { WorkerEntrypoint } from "cloudflare:workers";
import type { Probe, ProbesService } from "../../shared/calls/service.ts";
import type { CoreSettings } from "../../shared/channels/settings.ts";
import { ok, refuse } from "../../shared/errors/result.ts";
import { listensToSignal, probeHermes } from "../../shared/hermes/probe.ts";
import { builtSettings } from "../../shared/platform/settings.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import { reach, type Send, type Upstream } from "../../shared/platform/upstream.ts";
import { probeSignal } from "../../shared/signal/probe.ts";
import type { Env } from "./env.ts";

const MAX_PROBE_MS = 10 * SECOND_MS;

const SHARED_ACCOUNT = refuse(
  "conflict",
  "hermes_listens",
  "Hermes listens to Signal too, and there /approve releases one of its own shell commands. " +
    "Remove SIGNAL_HTTP_URL and SIGNAL_ACCOUNT from Hermes or, if it has another number, name that in signal.hermes_account.",
);

export class Probes extends WorkerEntrypoint<Env> implements ProbesService {
  async probe(): Promise<Probe[]> {
    return (await Promise.all([this.#hermes(), this.#signal(), this.#signalIsOursAlone()])).flat();
  }

  async #hermes(): Promise<Probe[]> {
    const { hermes } = builtSettings<CoreSettings>();
    return hermes
      ? [{ name: "hermes", component: "hermes", result: await probeHermes(this.#reach(hermes)) }]
      : [];
  }

  async #signal(): Promise<Probe[]> {
    const { signal } = builtSettings<CoreSettings>();
    if (!signal) return [];
    return [
      {
        name: "signal",
        component: "signal",
        result: await probeSignal(this.#reach(signal.upstream), signal.account),
      },
    ];
  }

  /** It has nothing to say while Hermes is down, because approvals must not depend on Hermes. */
  async #signalIsOursAlone(): Promise<Probe[]> {
    const { hermes, signal } = builtSettings<CoreSettings>();
    if (!hermes || !signal || signal.hermesHasOwnAccount) return [];
    const listens = await listensToSignal(this.#reach(hermes));
    return listens.ok
      ? [{ name: "signal/not-shared", component: "signal", result: listens.value ? SHARED_ACCOUNT : ok({}) }]
      : [];
  }

  #reach(upstream: Upstream): Send {
    return reach({ ...upstream, timeoutMs: Math.min(upstream.timeoutMs, MAX_PROBE_MS) }, this.env);
  }
}
