import type { FC } from "hono/jsx";
import { reveal } from "../../../shared/text/reveal.ts";
import type { ToolChange, ToolReport, ToolState } from "../../../shared/tools/review.ts";
import { Diff } from "../frame/diff.tsx";

const TONES: Record<ToolState, string> = {
  ready: "good",
  changed: "warn",
  misfit: "bad",
  unavailable: "bad",
  off: "muted",
};

export function anchorOf({ workload, tool }: ToolChange): string {
  return `${workload}.${tool}`;
}

export const ChangeCard: FC<{ change: ToolChange }> = ({ change }) => (
  <section class="card" id={anchorOf(change)}>
    <h2>
      {change.workload}: {change.tool} <span class="badge warn">changed</span>
    </h2>
    <p>
      The connector {change.connector} now describes this tool differently. An agent takes a description as
      advice, so read it for anything that you would not tell the agent yourself.
    </p>
    <Diff patch={change.diff} />
    <form method="post" action="/tools/acceptance" class="actions">
      <input type="hidden" name="workload" value={change.workload} />
      <input type="hidden" name="tool" value={change.tool} />
      <input type="hidden" name="hash" value={change.hash} />
      <button type="submit" class="primary">
        Accept this change
      </button>
    </form>
  </section>
);

function policyText({ risk, decision, rules, fixed, connector }: ToolReport): string {
  const decides = rules.length > 0 ? `otherwise ${decision}` : decision;
  const fixes = fixed.length > 0 ? [`fixed: ${fixed.join(", ")}`] : [];
  return [
    decides,
    risk === "read" ? "only reads" : `${risk} risk`,
    ...fixes,
    connector ? `from ${connector}` : "built in",
  ].join(" · ");
}

export const ToolList: FC<{ workload: string; tools: ToolReport[] }> = ({ workload, tools }) => (
  <section>
    <h2>{workload}</h2>
    <ul class="rows">
      {tools.map((tool) => (
        <li>
          <div>
            <strong>{tool.tool}</strong>
            <span class={`badge ${TONES[tool.state]}`}>{tool.state}</span>
            {tool.rules.map(({ decision, when }) => (
              <small>
                {decision} if <code>{when}</code>
              </small>
            ))}
            <small>{policyText(tool)}</small>
            {tool.detail && <small>{reveal(tool.detail)}</small>}
          </div>
        </li>
      ))}
    </ul>
  </section>
);
