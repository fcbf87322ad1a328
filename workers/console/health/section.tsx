import { type Context, Hono } from "hono";
import type { FC } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import {
  type LedgerStatus,
  type Probe,
  type ProbesService,
  probesBinding,
} from "../../../shared/calls/service.ts";
import { answerOf } from "../../../shared/platform/ask.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { SECOND_MS } from "../../../shared/platform/time.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import { type App, type Env, type Section, settings } from "../context.ts";
import { ledgersOf, livePage, page, refusalPage } from "../frame/page.tsx";
import { noAnswerFrom } from "../ledgers.ts";
import { setStops } from "../operations/stops.ts";
import { Readiness } from "./readiness.tsx";

const PROBE_PATIENCE_MS = 12 * SECOND_MS;

/** A Worker that does not answer is shown in place of its connectors. */
async function probesOf(env: Env, worker: string): Promise<Probe[]> {
  const service = env[probesBinding(worker)] as ProbesService;
  const probes = await answerOf(() => service.probe(envelope(null)), PROBE_PATIENCE_MS);
  const result = noAnswerFrom([worker], "Its connectors could not be tried.");
  return probes ?? [{ name: worker, component: worker, result }];
}

const Row: FC<{ name: string; label: string; tone: string; note: string }> = ({
  name,
  label,
  tone,
  note,
}) => (
  <li>
    <div>
      <strong>{name}</strong>
      <span class={`badge ${tone}`}>{label}</span>
      <small>{note}</small>
    </div>
  </li>
);

const Workload: FC<{ ledger: LedgerStatus }> = ({ ledger }) => {
  const { workload, revision, locked, paused, held, pending, running, unknown } = ledger;
  const isBehind = revision !== settings().revision;
  const stop =
    (locked && "Locked") || (paused && "Paused") || (held && "Updating") || (isBehind && "Out of step");
  const counts = `${pending} waiting · ${running} running · ${unknown} unknown`;
  const note = isBehind ? `${counts}. It runs another configuration than the console: deploy again.` : counts;
  return <Row name={workload} label={stop || "Running"} tone={stop ? "warn" : "good"} note={note} />;
};

const Connector: FC<{ probe: Probe }> = ({ probe: { name, result } }) => {
  if (!result.ok) return <Row name={name} label="Failing" tone="bad" note={result.message} />;
  const { version } = result.value;
  const note = version ? `Version ${reveal(version.slice(0, 100))}` : "It reports no version.";
  return <Row name={name} label="Answers" tone="good" note={note} />;
};

const Lock: FC = () => (
  <details class="card">
    <summary>Lost a device?</summary>
    <form method="post" action="/lock">
      <p>
        Locking pauses every workload, cancels every waiting request and signs out every browser, this one
        too. Only <code>pantheon unlock</code> opens it again.
      </p>
      <div class="actions">
        <button type="submit" class="bad">
          Lock Pantheon
        </button>
      </div>
    </form>
  </details>
);

async function healthContent(c: Context<App>): Promise<JSX.Element> {
  const { probed, readiness, capabilities } = settings();
  const [ledgers, ...lists] = await Promise.all([
    ledgersOf(c),
    ...probed.map((name) => probesOf(c.env, name)),
  ]);
  const probes = lists.flat();
  return (
    <div class="columns">
      <div>
        <section>
          <h2>Workloads</h2>
          <ul class="rows">
            {ledgers.silent.map((name) => (
              <Row name={name} label="Down" tone="bad" note="Its gateway did not answer." />
            ))}
            {ledgers.answers.map((ledger) => (
              <Workload ledger={ledger} />
            ))}
          </ul>
        </section>
        <section>
          <h2>Connectors</h2>
          {probes.length === 0 ? (
            <p class="card muted">The manifest names no outside service.</p>
          ) : (
            <>
              <ul class="rows">
                {probes.map((probe) => (
                  <Connector probe={probe} />
                ))}
              </ul>
              <p class="muted">
                Each is tried at least once a minute while this page is open. <a href="/health">Try now</a>
              </p>
            </>
          )}
        </section>
      </div>
      <div>
        <Readiness readiness={readiness} running={capabilities} />
        <Lock />
      </div>
    </div>
  );
}

function healthPage(c: Context<App>): Promise<Response> {
  return livePage(c, settings().revision, async () => ({ title: "Health", content: await healthContent(c) }));
}

const routes = new Hono<App>().get("/health", healthPage).post("/lock", async (c) => {
  const locked = await setStops(c.env, { locked: true });
  if (!locked.ok) return refusalPage(c, locked);
  return page(
    c,
    "Locked",
    <p class="card">
      Nothing runs, and every browser is signed out. Run <code>pantheon unlock</code> to open it again.
    </p>,
  );
});

export const health: Section = { routes, link: () => ({ href: "/health", label: "Health", icon: "pulse" }) };
