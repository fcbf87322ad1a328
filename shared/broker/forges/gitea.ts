import * as z from "zod";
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

const Branch = z.object({ commit: z.object({ id: Sha }) });
const GitCommit = z.object({ commit: z.object({ message: z.string() }), parents: Parents });
const Committed = z.object({ commit: z.object({ sha: Sha, parents: Parents }) });
const Statuses = z.object({
  statuses: z.array(z.object({ context: z.string(), status: z.string() })).nullish(),
});

export class Gitea extends Forge {
  async head(branch: string): Promise<string | null> {
    return (await this.find(`/branches/${branch}`, Branch))?.commit.id ?? null;
  }

  async createBranch(branch: string, sha: string): Promise<void> {
    await this.api.send("POST", "/branches", { new_branch_name: branch, old_ref_name: sha }, z.unknown());
  }

  async deleteBranch(branch: string): Promise<void> {
    await this.api.send("DELETE", `/branches/${branch}`, undefined, z.unknown());
  }

  async readCommit(sha: string): Promise<Commit> {
    const { commit, parents } = await this.api.get(`/git/commits/${sha}?stat=false&files=false`, GitCommit);
    return { sha, parent: parents, message: commit.message };
  }

  async commit({ branch, message, changes }: NewCommit): Promise<Commit> {
    // Without the old blob's `sha`, Gitea would overwrite whatever is there by now.
    const files = changes.map(({ path, content, existing }) => ({
      path,
      operation: content === null ? "delete" : existing ? "update" : "create",
      sha: existing?.sha,
      content: content === null ? undefined : Buffer.from(content).toString("base64"),
    }));
    const { commit } = await this.api.send("POST", "/contents", { branch, message, files }, Committed);
    return { sha: commit.sha, parent: commit.parents, message };
  }

  async checks(sha: string): Promise<CheckReport[]> {
    const { statuses } = await this.api.get(`/commits/${sha}/status?limit=100`, Statuses);
    return (statuses ?? []).map(({ context, status }) => statusReport(context, status));
  }

  findPullRequest(base: string, branch: string): Promise<PullRequest | null> {
    return this.find(`/pulls/${encodeURIComponent(base)}/${branch}`, PullRequest);
  }

  async merge(number: number, head: string, method: string): Promise<void> {
    await this.api.send("POST", `/pulls/${number}/merge`, { Do: method, head_commit_id: head }, z.unknown());
  }
}
