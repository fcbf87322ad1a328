import type { FC } from "hono/jsx";
import type { CapabilityStatus } from "../../../shared/gates/readiness.ts";
import { Moment } from "../frame/words.tsx";

const Capability: FC<{ status: CapabilityStatus; isOn: boolean }> = ({ status, isOn }) => {
  const { contract, maturity, pins, known_gaps, last_reviewed_at, blocked_by, next_command } = status;
  const pinned = Object.entries(pins).map((pin) => pin.join(" "));
  return (
    <li>
      <details open={!isOn}>
        <summary>
          <strong>{contract}</strong>
          <span class={`badge ${isOn ? "good" : "warn"}`}>{isOn ? "On" : "Off"}</span>
        </summary>
        <dl>
          <dt>Maturity</dt>
          <dd>{maturity}</dd>
          {blocked_by.length > 0 && [<dt>Blocked by</dt>, blocked_by.map((reason) => <dd>{reason}</dd>)]}
          {next_command && [
            <dt>Next step</dt>,
            <dd>
              <code>{next_command}</code>
            </dd>,
          ]}
          {pinned.length > 0 && [<dt>Pinned to</dt>, <dd>{pinned.join(", ")}</dd>]}
          {last_reviewed_at && [
            <dt>Last reviewed</dt>,
            <dd>
              <Moment at={last_reviewed_at} />
            </dd>,
          ]}
          {known_gaps.length > 0 && [<dt>Known gaps</dt>, known_gaps.map((gap) => <dd>{gap}</dd>)]}
        </dl>
      </details>
    </li>
  );
};

/** The readiness records as they stood when the running Workers were built. */
export const Readiness: FC<{ readiness: CapabilityStatus[]; running: string[] }> = ({
  readiness,
  running,
}) => {
  const unused = readiness.filter(({ configured, gate }) => !configured && !gate);
  return (
    <section>
      <h2>Capabilities</h2>
      {readiness.length === 0 ? (
        <p class="card">This stack keeps no readiness records. It runs {running.join(", ") || "nothing"}.</p>
      ) : (
        <ul class="rows">
          {readiness
            .filter(({ configured }) => configured)
            .map((status) => (
              <Capability status={status} isOn={running.includes(status.contract)} />
            ))}
        </ul>
      )}
      {unused.length > 0 && (
        <p class="muted">Not in the manifest: {unused.map(({ contract }) => contract).join(", ")}.</p>
      )}
    </section>
  );
};
