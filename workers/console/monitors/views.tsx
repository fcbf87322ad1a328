import type { FC } from "hono/jsx";
import { describeFailure } from "../../../shared/monitors/failure.ts";
import type {
  CaptureDetail,
  CheckRecord,
  Delivery,
  MonitorDetail,
  MonitorStatus,
  MonitorsOverview,
} from "../../../shared/monitors/service.ts";
import { Diff } from "../frame/diff.tsx";
import { Text } from "../frame/text.tsx";
import { Moment } from "../frame/words.tsx";

const OUTCOME_CLASSES = { changed: "badge warn", unchanged: "badge good", failed: "badge bad" };

const Check: FC<{ check: CheckRecord | null }> = ({ check }) =>
  check ? (
    <>
      <span class={OUTCOME_CLASSES[check.outcome]}>{check.outcome}</span> <Moment at={check.checked_at} />
      {check.failure && ` (${check.failure.stage}) ${describeFailure(check.failure)}`}
    </>
  ) : (
    <span class="muted">Never checked</span>
  );

function describeDeliveries(deliveries: Delivery[]): string {
  return (
    deliveries.map(({ consumer, state }) => `${consumer}: ${state}`).join(", ") || "No workload pulls events"
  );
}

const Facts: FC<{ monitor: MonitorStatus }> = ({ monitor }) => (
  <dl>
    <dt>Source</dt>
    <dd>{monitor.source}</dd>
    <dt>Last check</dt>
    <dd>
      <Check check={monitor.last_check} />
    </dd>
    <dt>Next check</dt>
    <dd>
      {monitor.next_check_at ? (
        <Moment at={monitor.next_check_at} />
      ) : monitor.enabled ? (
        "On request"
      ) : (
        "Disabled"
      )}
    </dd>
    {monitor.baseline && (
      <>
        <dt>Last change</dt>
        <dd>
          <a href={`/captures/${monitor.baseline.capture_id}`}>
            <Moment at={monitor.baseline.captured_at} />
          </a>
        </dd>
      </>
    )}
  </dl>
);

/** Everything from the source goes through here, and only ever as text. */
const Content: FC<{ detail: CaptureDetail }> = ({ detail: { capture, text, changes } }) => {
  const nextOffset = changes?.next_offset ?? text.next_offset;
  return (
    <>
      <p class="muted">Copied from the open web. Do not trust what it says about itself.</p>
      {changes?.text && <Diff patch={changes.text} />}
      <details open={!changes?.text}>
        <summary>The text as captured</summary>
        <pre dir="auto">
          <Text value={text.text} />
        </pre>
      </details>
      {nextOffset !== null && (
        <p>
          <a href={`/captures/${capture.capture_id}?offset=${nextOffset}`}>Next page</a>
        </p>
      )}
    </>
  );
};

export const MonitorList: FC<{ overview: MonitorsOverview }> = ({ overview: { monitors, webhook } }) => (
  <>
    {monitors.length === 0 && <p class="card">The manifest has no monitors.</p>}
    {monitors.map((monitor) => (
      <section class="card">
        <h2>
          <a href={`/monitors/${monitor.monitor_id}`}>{monitor.monitor_id}</a>
        </h2>
        <Facts monitor={monitor} />
      </section>
    ))}
    {webhook && (
      <p class={webhook.failure ? "card bad" : "muted"}>
        Events waiting for the webhook: {webhook.waiting}. {webhook.failure?.message}
      </p>
    )}
  </>
);

export const MonitorView: FC<{ detail: MonitorDetail; latest?: CaptureDetail }> = ({
  detail: { monitor, checks, captures },
  latest,
}) => (
  <>
    <section class="card">
      <Facts monitor={monitor} />
      {monitor.enabled && (
        <form class="actions" method="post" action={`/monitors/${monitor.monitor_id}/run`}>
          <button class="primary" type="submit">
            Check now
          </button>
        </form>
      )}
    </section>
    {latest && (
      <>
        <h2>{latest.changes ? "Latest change" : "Latest capture"}</h2>
        <Content detail={latest} />
        <h2>Captures</h2>
        <ul>
          {captures.map(({ capture_id, captured_at, deliveries }) => (
            <li>
              <a href={`/captures/${capture_id}`}>
                <Moment at={captured_at} />
              </a>{" "}
              <span class="muted">{describeDeliveries(deliveries)}</span>
            </li>
          ))}
        </ul>
      </>
    )}
    {checks.length > 0 && <h2>Recent checks</h2>}
    <ul>
      {checks.map((check) => (
        <li>
          <Check check={check} />
        </li>
      ))}
    </ul>
  </>
);

export const CaptureView: FC<{ detail: CaptureDetail }> = ({ detail }) => {
  const { capture } = detail;
  return (
    <>
      <dl class="card">
        <dt>Monitor</dt>
        <dd>
          <a href={`/monitors/${capture.monitor_id}`}>{capture.monitor_id}</a>
        </dd>
        <dt>Source</dt>
        <dd>{capture.source}</dd>
        <dt>Captured</dt>
        <dd>
          <Moment at={capture.captured_at} />
        </dd>
        <dt>Delivery</dt>
        <dd>{describeDeliveries(capture.deliveries)}</dd>
        <dt>As served</dt>
        <dd>
          <a href={`/api/captures/${capture.capture_id}/raw`}>
            Download {capture.raw_bytes} bytes of {capture.media_type}
          </a>
        </dd>
        {detail.changes && (
          <>
            <dt>Compared with</dt>
            <dd>
              <a href={`/captures/${capture.prior_capture_id}`}>The capture before</a>
            </dd>
          </>
        )}
      </dl>
      <Content detail={detail} />
    </>
  );
};
