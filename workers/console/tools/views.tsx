import type { FC } from "hono/jsx";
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

const Policy: FC<{ tool: ToolReport }> = ({ tool: { risk, decision, rules, fixed } }) => (
  <>
    {rules.map((rule) => (
      <div>
        {rule.decision} if <code>{rule.when}</code>
      </div>
    ))}
    <div>
      {rules.length > 0 ? `otherwise ${decision}` : decision} <span class="muted">({risk})</span>
    </div>
    {fixed.length > 0 && <div class="muted">Fixed: {fixed.join(", ")}</div>}
  </>
);

export const ToolTable: FC<{ workload: string; tools: ToolReport[] }> = ({ workload, tools }) => (
  <section class="card">
    <h2>{workload}</h2>
    <table>
      <thead>
        <tr>
          <th scope="col">Tool</th>
          <th scope="col">Policy</th>
          <th scope="col">State</th>
        </tr>
      </thead>
      <tbody>
        {tools.map((tool) => (
          <tr>
            <td>
              {tool.tool}
              <div class="muted">{tool.connector ?? "built in"}</div>
            </td>
            <td>
              <Policy tool={tool} />
            </td>
            <td>
              <span class={`badge ${TONES[tool.state]}`}>{tool.state}</span>
              {tool.detail && <div class="muted">{tool.detail}</div>}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  </section>
);
