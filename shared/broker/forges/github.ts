import * as z from "zod";
import { nullOn } from "../json-api.ts";
import {
  type CheckReport,
  type Commit,
  Forge,
  type NewCommit,
  Parents,
  PullRequest,
  Sha,
  statusReport,
} from "./forge.ts";

const WithSha = z.object({ sha: Sha });
const GitCommit = z.object({ sha: Sha, message: z.string(), parents: Parents, tree: WithSha });
const Statuses = z.object({ statuses: z.array(z.object({ context: z.string(), state: z.string() })) });
const CheckRun = z.object({ name: z.string(), status: z.string(), conclusion: z.string().nullish() });
const CheckRuns = z.object({ check_runs: z.array(CheckRun) });
const WorkflowRuns = z.object({ workflow_runs: z.array(z.object({ id: z.int() })) });
const Jobs = z.object({ jobs: z.array(CheckRun) });

export class GitHub extends Forge {
  async head(branch: string): Promise<string | null> {
    return (await this.find(`/git/ref/heads/${branch}`, z.object({ object: WithSha })))?.object.sha ?? null;
  }

  async createBranch(branch: string, sha: string): Promise<void> {
    await this.api.send("POST", "/git/refs", { ref: `refs/heads/${branch}`, sha }, z.unknown());
  }

  async deleteBranch(branch: string): Promise<void> {
    await this.api.send("DELETE", `/git/refs/heads/${branch}`, undefined, z.unknown());
  }

  async readCommit(sha: string): Promise<Commit> {
    const { message, parents } = await this.api.get(`/git/commits/${sha}`, GitCommit);
    return { sha, parent: parents, message };
  }

  async commit({ branch, parent, message, changes }: NewCommit): Promise<Commit> {
    const before = await this.api.get(`/git/commits/${parent}`, GitCommit);
    const entries = changes.map(({ path, content, existing }) => ({
      path,
      type: "blob",
      mode: existing?.mode ?? "100644",
      ...(content === null ? { sha: null } : { content }),
    }));
    // Without `base_tree`, every file that is not listed would be deleted.
    const tree = await this.api.send(
      "POST",
      "/git/trees",
      { base_tree: before.tree.sha, tree: entries },
      WithSha,
    );
    const { sha } = await this.api.send(
      "POST",
      "/git/commits",
      { message, tree: tree.sha, parents: [parent] },
      WithSha,
    );
    await this.api.send("PATCH", `/git/refs/heads/${branch}`, { sha, force: false }, z.unknown());
    return { sha, parent, message };
  }

  async checks(sha: string): Promise<CheckReport[]> {
    const [{ statuses }, runs] = await Promise.all([
      this.api.get(`/commits/${sha}/status?per_page=100`, Statuses),
      this.#checkRuns(sha),
    ]);
    return [
      ...statuses.map(({ context, state }) => statusReport(context, state)),
      ...runs.map(({ name, status, conclusion }) =>
        statusReport(name, status === "completed" ? (conclusion ?? "") : "pending"),
      ),
    ];
  }

  async findPullRequest(base: string, branch: string): Promise<PullRequest | null> {
    const query = new URLSearchParams({
      base,
      head: `${this.repository.split("/")[0]}:${branch}`,
      state: "all",
    });
    return (await this.api.get(`/pulls?${query}`, z.array(PullRequest)))[0] ?? null;
  }

  async merge(number: number, head: string, method: string): Promise<void> {
    await this.api.send("PUT", `/pulls/${number}/merge`, { sha: head, merge_method: method }, z.unknown());
  }

  /** A fine-grained token cannot read a private repository's check runs. It can read the Actions jobs behind them. */
  async #checkRuns(sha: string): Promise<z.output<typeof CheckRun>[]> {
    const listed = await this.api
      .get(`/commits/${sha}/check-runs?per_page=100`, CheckRuns)
      .catch(nullOn(403));
    if (listed) return listed.check_runs;
    const { workflow_runs } = await this.api.get(`/actions/runs?head_sha=${sha}&per_page=100`, WorkflowRuns);
    const runs = await Promise.all(
      workflow_runs.map(({ id }) => this.api.get(`/actions/runs/${id}/jobs?per_page=100`, Jobs)),
    );
    return runs.flatMap(({ jobs }) => jobs);
  }
}
