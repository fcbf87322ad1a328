import { createHash } from "node:crypto";
import { Hono } from "hono";
import { HonoServer } from "./hono-server.ts";

export const GITHUB_TOKEN = "forge-token-0123456789abcdef";

const sha1 = (value) => createHash("sha1").update(JSON.stringify(value)).digest("hex");

/** Git, as far as the API shows it. A tree is a flat object of `{ mode, content }` by path. */
class Repository {
  objects = new Map();
  branches = new Map();
  releases = [];
  pulls = [];
  /** By commit. */
  statuses = new Map();
  checkRuns = new Map();

  store(object) {
    const sha = sha1(object);
    this.objects.set(sha, object);
    return sha;
  }

  files(ref) {
    return this.objects.get(this.objects.get(this.branches.get(ref) ?? ref).tree);
  }

  /** The messages of a branch's first parents, newest first. */
  log(branch) {
    const messages = [];
    for (let sha = this.branches.get(branch); sha; sha = this.objects.get(sha).parents[0])
      messages.push(this.objects.get(sha).message);
    return messages;
  }

  /** Commits as somebody other than the broker. A file is its text, or `{ mode, content }`. */
  push(branch, files) {
    const parent = this.branches.get(branch);
    const entries = Object.entries(files).map(([path, file]) => [
      path,
      typeof file === "string" ? { mode: "100644", content: file } : file,
    ]);
    const tree = this.store({ ...(parent && this.files(parent)), ...Object.fromEntries(entries) });
    this.branches.set(branch, this.store({ tree, parents: parent ? [parent] : [], message: "By hand" }));
    return this.branches.get(branch);
  }

  list(sha) {
    const object = this.objects.get(sha);
    const files = Object.entries(object.parents ? this.objects.get(object.tree) : object);
    return [...Map.groupBy(files, ([path]) => path.split("/")[0])].map(([name, members]) => {
      const [[path, { mode, content }]] = members;
      if (path === name)
        return {
          path,
          mode,
          type: mode === "160000" ? "commit" : "blob",
          sha: this.store(content),
          size: Buffer.byteLength(content),
        };
      const inner = members.map(([member, file]) => [member.slice(name.length + 1), file]);
      return { path: name, mode: "040000", type: "tree", sha: this.store(Object.fromEntries(inner)) };
    });
  }

  view(pull) {
    return {
      ...pull,
      head: { sha: pull.mergedHead ?? this.branches.get(pull.head) },
      base: { ref: pull.base },
    };
  }
}

/** GitHub's REST API for releases, Git data, checks and pull requests, written from its OpenAPI description. */
export class GitHubStandIn extends HonoServer {
  repositories = new Map();
  /** Wraps each request, to delay it, lose it or lose its reply. */
  around = (_request, carryOut) => carryOut();

  addRepository(name, files = { "README.md": "Hello\n" }) {
    const repository = new Repository();
    repository.push("main", files);
    this.repositories.set(name, repository);
    return repository;
  }

  app() {
    const refused = (c, status) => c.json({ message: "Refused" }, status);
    const branchOf = (c) => c.req.path.split("/heads/")[1];
    const routes = new Hono()
      .use(async (c, next) => {
        if (!c.req.header("user-agent")) return refused(c, 403);
        if (c.req.header("authorization") !== `Bearer ${GITHUB_TOKEN}`) return refused(c, 401);
        c.set("git", this.repositories.get(`${c.req.param("owner")}/${c.req.param("name")}`));
        if (!c.var.git) return refused(c, 404);
        c.set("body", await c.req.json().catch(() => undefined));
        await this.around(`${c.req.method} /${c.req.path.split("/").slice(4).join("/")}`, next);
      })
      .get("/", (c) => c.json({}))
      .get("/releases", (c) => c.json(c.var.git.releases))
      .get("/git/ref/heads/*", (c) => {
        const sha = c.var.git.branches.get(branchOf(c));
        return sha ? c.json({ object: { sha } }) : refused(c, 404);
      })
      .post("/git/refs", (c) => {
        const { git, body } = c.var;
        const branch = body.ref.replace("refs/heads/", "");
        if (git.branches.has(branch)) return refused(c, 422);
        git.branches.set(branch, body.sha);
        return c.json({}, 201);
      })
      .patch("/git/refs/heads/*", (c) => {
        const { git, body } = c.var;
        if (!body.force && git.objects.get(body.sha).parents[0] !== git.branches.get(branchOf(c)))
          return refused(c, 422);
        git.branches.set(branchOf(c), body.sha);
        return c.json({});
      })
      .delete("/git/refs/heads/*", (c) =>
        c.var.git.branches.delete(branchOf(c)) ? c.body(null, 204) : refused(c, 422),
      )
      .get("/git/trees/:sha", (c) => c.json({ tree: c.var.git.list(c.req.param("sha")), truncated: false }))
      .get("/git/blobs/:sha", (c) =>
        c.json({
          content: Buffer.from(c.var.git.objects.get(c.req.param("sha")))
            .toString("base64")
            .replace(/.{60}/g, "$&\n"),
        }),
      )
      .post("/git/trees", (c) => {
        const { git, body } = c.var;
        const files = { ...git.objects.get(body.base_tree) };
        for (const { path, mode, content, sha } of body.tree) {
          if (sha === null) delete files[path];
          else files[path] = { mode, content };
        }
        return c.json({ sha: git.store(files) }, 201);
      })
      .post("/git/commits", (c) => c.json({ sha: c.var.git.store(c.var.body) }, 201))
      .get("/git/commits/:sha", (c) => {
        const sha = c.req.param("sha");
        const { message, tree, parents } = c.var.git.objects.get(sha);
        return c.json({
          sha,
          message,
          tree: { sha: tree },
          parents: parents.map((parent) => ({ sha: parent })),
        });
      })
      .get("/commits/:sha/status", (c) =>
        c.json({ state: "pending", statuses: c.var.git.statuses.get(c.req.param("sha")) ?? [] }),
      )
      .get("/commits/:sha/check-runs", (c) =>
        c.json({ check_runs: c.var.git.checkRuns.get(c.req.param("sha")) ?? [] }),
      )
      .get("/pulls", (c) => {
        const { git } = c.var;
        return c.json(
          git.pulls
            .filter(({ head }) => c.req.query("head") === `${c.req.param("owner")}:${head}`)
            .map((pull) => git.view(pull)),
        );
      })
      .post("/pulls", (c) => {
        const { git, body } = c.var;
        if (git.pulls.some(({ head }) => head === body.head)) return refused(c, 422);
        const number = git.pulls.length + 1;
        git.pulls.push({
          ...body,
          number,
          state: "open",
          merged: false,
          mergeable: null,
          html_url: `${this.url}/pull/${number}`,
        });
        return c.json(git.view(git.pulls.at(-1)), 201);
      })
      .get("/pulls/:number", (c) => c.json(c.var.git.view(c.var.git.pulls[c.req.param("number") - 1])))
      .put("/pulls/:number/merge", (c) => {
        const { git, body } = c.var;
        const pull = git.pulls[c.req.param("number") - 1];
        const [base, head] = [pull.base, pull.head].map((branch) => git.branches.get(branch));
        if (pull.state !== "open") return refused(c, 405);
        if (body.sha && body.sha !== head) return refused(c, 409);
        const sha = git.store({ tree: git.objects.get(head).tree, parents: [base, head], message: "Merge" });
        git.branches.set(pull.base, sha);
        Object.assign(pull, { state: "closed", merged: true, merge_commit_sha: sha, mergedHead: head });
        return c.json({ sha, merged: true });
      });
    return new Hono().onError((_error, c) => refused(c, 502)).route("/repos/:owner/:name", routes);
  }
}
