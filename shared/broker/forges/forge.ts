import * as z from "zod";
import { type JsonApi, nullOn, UpstreamFailure } from "../json-api.ts";

const MAX_TREE_PAGES = 5;

export const Sha = z.string().regex(/^[0-9a-f]{40,64}$/);

const Release = z.object({
  tag_name: z.string(),
  name: z.string().nullish(),
  draft: z.boolean().default(false),
  prerelease: z.boolean().default(false),
  published_at: z.string().nullish(),
  body: z.string().nullish(),
});
export type Release = z.output<typeof Release>;

const TreeEntry = z.object({
  path: z.string(),
  mode: z.string(),
  type: z.string(),
  sha: Sha,
  size: z.number().default(0),
});
export type TreeEntry = z.output<typeof TreeEntry>;

const Tree = z.object({ tree: z.array(TreeEntry).nullish(), truncated: z.boolean().default(false) });

export const PullRequest = z.object({
  number: z.int(),
  state: z.string(),
  html_url: z.string(),
  merged: z.boolean().default(false),
  mergeable: z.boolean().nullish(),
  merge_commit_sha: z.string().nullish(),
  head: z.object({ sha: z.string() }),
  base: z.object({ ref: z.string() }),
});
export type PullRequest = z.output<typeof PullRequest>;

export const Parents = z.array(z.object({ sha: Sha })).transform((parents) => parents[0]?.sha);

export interface Commit {
  sha: string;
  /** The first one. */
  parent: string | undefined;
  message: string;
}

export interface FileChange {
  path: string;
  /** Null deletes the file. */
  content: string | null;
  existing: TreeEntry | undefined;
}

export interface NewCommit {
  branch: string;
  parent: string;
  message: string;
  changes: FileChange[];
}

export interface CheckReport {
  name: string;
  state: "passed" | "failed" | "pending";
}

export function statusReport(name: string, state: string): CheckReport {
  return { name, state: state === "success" ? "passed" : state === "pending" ? "pending" : "failed" };
}

/** One repository. What GitHub and Gitea do alike is here, and the rest is in their own files. */
export abstract class Forge {
  protected readonly api: JsonApi;
  protected readonly repository: string;

  constructor(api: JsonApi, repository: string) {
    this.api = api;
    this.repository = repository;
  }

  abstract head(branch: string): Promise<string | null>;
  abstract createBranch(branch: string, sha: string): Promise<void>;
  abstract deleteBranch(branch: string): Promise<void>;
  abstract readCommit(sha: string): Promise<Commit>;
  abstract commit(commit: NewCommit): Promise<Commit>;
  abstract checks(sha: string): Promise<CheckReport[]>;
  abstract findPullRequest(base: string, branch: string): Promise<PullRequest | null>;
  /** The forge refuses if the pull request's head is no longer `head`. */
  abstract merge(number: number, head: string, method: string): Promise<void>;

  async ping(): Promise<void> {
    await this.api.get("", z.object({}));
  }

  /** The newest page. `/releases/latest` is not necessarily the highest version. */
  releases(): Promise<Release[]> {
    return this.api.get("/releases?per_page=100&limit=100", z.array(Release));
  }

  /** One folder, by its own hash or by a commit's. Unlike `/contents`, trees never follow a link. */
  async tree(sha: string): Promise<TreeEntry[]> {
    const entries: TreeEntry[] = [];
    for (let page = 1; page <= MAX_TREE_PAGES; page++) {
      const { tree, truncated } = await this.api.get(`/git/trees/${sha}?page=${page}`, Tree);
      entries.push(...(tree ?? []));
      if (!truncated || !tree?.length) return entries;
    }
    throw new UpstreamFailure("The forge", 200, "lists too many files in one folder");
  }

  async blob(sha: string): Promise<Buffer> {
    const { content } = await this.api.get(`/git/blobs/${sha}`, z.object({ content: z.string().nullish() }));
    return Buffer.from(content ?? "", "base64");
  }

  openPullRequest(request: {
    title: string;
    body: string;
    head: string;
    base: string;
  }): Promise<PullRequest> {
    return this.api.send("POST", "/pulls", request, PullRequest);
  }

  pullRequest(number: number): Promise<PullRequest> {
    return this.api.get(`/pulls/${number}`, PullRequest);
  }

  protected find<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema> | null> {
    return this.api.get(path, schema).catch(nullOn(404));
  }
}
