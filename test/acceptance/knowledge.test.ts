import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { exportPages } from "../../cli/knowledge/export.ts";
import { notesFolderOf } from "../../cli/knowledge/folder.ts";
import { importNotes } from "../../cli/knowledge/import.ts";
import { rebuild } from "../../cli/knowledge/rebuild.ts";
import { Change, diffReference } from "../../shared/knowledge/change.ts";
import { Generation } from "../../shared/knowledge/indexing/generation.ts";
import { pageIdOf } from "../../shared/knowledge/notes.ts";
import { approvedCall, contentOf } from "../support/calls.ts";
import { runChecks } from "../support/checks.ts";
import { pantheon, tempFolder } from "../support/cli.ts";
import { auditRecords, freshDeployment, MINIMAL, ownerCookie, until } from "../support/deployment.ts";
import { ALL_MIMIR_TOOLS, DEFAULTS, draftOf, hitsFor, titlesFor, writeNotes } from "../support/knowledge.ts";

const general = (text) => `---\nclassification: general\n---\n${text}`;

const VAULT = {
  "Home/Boiler.MD":
    "\ufeff---\r\nClassification: General\r\naliases: [furnace]\r\ncreated: {{date}}: x\r\n---\r\n# Boiler\r\n\r\nIt is serviced each September by [[Harbour Heating|the engineer]].\r\n",
  "Home/Café.md": "Zoë's crème brûlée needs six yolks.",
  "Home/photo.png": "\x89PNG",
  "旅行.md": "京都では銀閣寺を訪れました。",
  "北京.md": "我们明年去北京看长城。",
  "health.md": "---\nsensitivity: sensitive\n---\nThe boiler room is where the insulin is kept.",
  "keys.md": "---\nclassification: restricted\n---\nThe master password is swordfish.",
  "old.md": "---\ncanonical_state: superseded\n---\nThe boiler was a Potterton.",
  "Templates/daily.md": "---\ntype: <% tp.type %>\n---\n",
  ".obsidian/help.md": "The boiler plate of a plugin.",
  "pool.md": general("The pool opens at seven."),
};

let stack, ody, huginn, notes, manifest;

const importAll = () => importNotes(notesFolderOf(stack.stack.plan.deployment), stack.api);
const read = (path) => contentOf(ody, "mimir.read", { page_id: pageIdOf(path) });

async function index(files = {}) {
  writeNotes(notes, files);
  const report = await importAll();
  return { ...report, ...(await rebuild(stack.api)) };
}

beforeAll(async () => {
  notes = tempFolder();
  writeNotes(notes, VAULT);
  manifest = {
    knowledge: { pages: { import: notes, exclude: ["templates/"], defaults: DEFAULTS } },
    workloads: {
      ody: { classifications: ["general", "private"], rate_limit: "10000/m", tools: ALL_MIMIR_TOOLS },
      huginn: { tools: { "mimir.search": {}, "mimir.read": {} } },
    },
  };
  stack = await freshDeployment(manifest);
  [ody, huginn] = [stack.agent("ody"), stack.agent("huginn")];
});

afterAll(() => stack.dispose());

it("passes the four capabilities' own checks on the embedded back ends", async () => {
  const { checks, failed } = await runChecks(stack.dir, [
    "knowledge-read",
    "index",
    "drafts",
    "canonical-writes",
  ]);

  expect(failed).toEqual([]);
  expect(checks.length).toBeGreaterThanOrEqual(17);
});

describe("search", () => {
  it.each([
    ['When is the "boiler" serviced?!', "Boiler"],
    ["servicing", "Boiler"],
    ["furnace", "Boiler"],
    ["harbour heating", "Boiler"],
    ["boiler AND NOT (x* OR col:umn) ^-\" NEAR/2 '", "Boiler"],
    ["zoe’s CREME brulee", "Café"],
    ["cafe\u0301", "Café"],
    ["銀閣寺はどこですか", "旅行"],
    ["长城在哪里？", "北京"],
  ])("takes the question %s", async (query, title) => {
    expect((await titlesFor(ody, query))[0]).toBe(title);
  });

  it("gives hits that resolve to the indexed page and revision", async () => {
    const answer = await contentOf(ody, "mimir.search", { query: "boiler" });
    const page = await read("Home/Boiler.MD");

    expect(answer).toMatchObject({
      schema: "pantheon.mimir-search-result.v1",
      results: [{ affine_page_id: page.page_id, affine_revision: page.revision, classification: "general" }],
    });
    expect(answer.results[0].excerpt).toContain("serviced each September by the engineer");
  });

  it("finds nothing uncleared, restricted, superseded or hidden", async () => {
    expect(await titlesFor(ody, "insulin swordfish Potterton plugin ???")).toEqual([]);
    expect(await titlesFor(huginn, "yolks")).toEqual([]);
    expect((await ody.call("mimir.read", { page_id: pageIdOf("keys.md") })).status).toBe(403);
  });

  it("scores alike whatever the pages above the caller's clearance say", async () => {
    const before = await hitsFor(huginn, "pool boiler");

    await index({ "diary.md": "The pool, the pool, the pool." });

    expect(before).toHaveLength(2);
    expect(await hitsFor(huginn, "pool boiler")).toEqual(before);
  });

  it.each([
    ["changed", () => writeNotes(notes, { "lease.md": general("The lease ends in June.") })],
    ["reclassified", () => writeNotes(notes, { "lease.md": "The lease ends in May." })],
    ["deleted", () => rmSync(join(notes, "lease.md"))],
  ])("omits a page that was %s after indexing", async (_how, change) => {
    await index({ "lease.md": general("The lease ends in May.") });
    expect(await titlesFor(huginn, "lease")).toEqual(["lease"]);

    change();
    await importAll();

    expect(await titlesFor(huginn, "lease")).toEqual([]);
  });
});

describe("the indexer", () => {
  it("spends no import and no build on unchanged notes", async () => {
    const first = await index();

    const second = await index();

    expect(Generation.parse(first.generation).status).toBe("active");
    expect(second).toMatchObject({ unchanged: true, generation: first.generation });
    // Only the restricted note is looked at again, so that it is named each time.
    expect(second).toMatchObject({ changed: 1, leftOut: ["keys.md: left out, because it is restricted"] });
  });

  it("fails on malformed metadata, names the page and field, and keeps the active generation serving", async () => {
    const { generation_id } = (await index()).generation;
    writeNotes(notes, { "pool.md": "---\nclassification: secrit\n---\nThe pool opens at seven." });

    const { code, json } = await pantheon(stack.dir, "index", "--json");

    expect(code).toBe(1);
    expect(json).toMatchObject({ status: "failed", validation: { classifications_valid: false } });
    expect(json.problems).toEqual([expect.stringMatching(/^pool\.md: classification: "secrit"/)]);
    const answer = await contentOf(ody, "mimir.search", { query: "boiler opens" });
    expect(answer).toMatchObject({ index_generation: generation_id, results: [{ title: "Boiler" }] });
    expect((await index({ "pool.md": VAULT["pool.md"] })).unchanged).toBe(true);
  });

  it("keeps two generations, and restores the previous one", async () => {
    await index({ "a.md": "Aardvark" });
    const previous = (await index({ "b.md": "Bilby" })).generation;
    await index({ "c.md": "Capybara" });

    const restored = await stack.api.post("/api/index/rollback");

    expect(restored).toEqual(previous);
    expect((await titlesFor(ody, "bilby capybara")).sort()).toEqual(["b"]);
    const { generations } = await stack.api.get("/api/index");
    expect(generations.slice(0, 3).map(({ status }) => status)).toEqual(["previous", "active", "retired"]);
  });

  it("gives the same manifest and hits on another deployment, which then follows edits", async () => {
    const here = (await index()).generation;
    const other = await freshDeployment(manifest, { follows: true });
    try {
      const there = (await other.api.get("/api/index")).last.generation;
      expect({ ...there, generation_id: "", created_at: "" }).toEqual({
        ...here,
        generation_id: "",
        created_at: "",
      });
      expect(await hitsFor(other.agent("ody"), "pool boiler")).toEqual(await hitsFor(ody, "pool boiler"));

      writeNotes(notes, { "New/deep/quince.md": "Quince jelly" });
      await until(async () => (await titlesFor(other.agent("ody"), "jelly")).length === 1);
      writeNotes(notes, { "New/deep/quince.md": "Quince paste" });
      await until(async () => (await titlesFor(other.agent("ody"), "paste")).length === 1);
    } finally {
      await other.dispose();
    }
  });

  it("takes a missing folder for a fault, not for an empty one", async () => {
    renameSync(notes, `${notes}-away`);
    const attempt = await importAll().catch((error) => error);
    renameSync(`${notes}-away`, notes);

    expect(attempt.message).toContain("does not exist");
    expect(await titlesFor(ody, "boiler")).toEqual(["Boiler"]);
  });
});

describe("the review inbox", () => {
  it("accepts a draft through its writer's Ledger, after which it is searchable", async () => {
    const { page_id, change_id, change } = await contentOf(
      ody,
      "mimir.draft",
      draftOf("Wasps", "A nest is in the gutter."),
    );
    expect(Change.parse(change)).toMatchObject({
      mode: "create-review-draft",
      change_id,
      classification: "private",
    });
    expect(diffReference((await stack.api.get(`/api/pages/changes/${change_id}`)).diff)).toBe(
      change.diff_reference,
    );
    await index();
    expect(await titlesFor(ody, "gutter")).toEqual([]);

    const shown = await pantheon(stack.dir, "drafts", "show", change_id);
    const accepted = await pantheon(stack.dir, "drafts", "accept", page_id);

    expect(shown.stdout).toMatch(/conversation source-1.*A nest is in the gutter/s);
    expect(accepted.stdout).toBe("Accepted: Wasps\n");
    await until(async () => (await titlesFor(ody, "gutter")).includes("Wasps"));
    expect(await stack.api.get("/api/drafts")).toEqual({ drafts: [] });
    const records = (await auditRecords(stack)).filter(({ tool_id }) => tool_id === "mimir.accept");
    expect(records).toContainEqual(
      expect.objectContaining({ workload_id: "ody", event_type: "tool.dispatched" }),
    );
  });

  it("shows a draft as text in the console, binds the revision, and rejects", async () => {
    const draft = draftOf("<b>Bold</b>", "<script>alert(1)</script>", "Capture");
    const { page_id, revision } = await contentOf(ody, "mimir.draft", draft);
    const headers = { cookie: await ownerCookie(stack), origin: stack.api.url };
    const url = `${stack.api.url}/drafts/${page_id}`;
    const decide = async (verdict, revision) =>
      (
        await fetch(`${url}/${verdict}`, {
          method: "POST",
          headers,
          body: new URLSearchParams({ revision }),
          redirect: "manual",
        })
      ).status;

    const html = await (await fetch(url, { headers })).text();

    expect(html).toContain("&lt;script&gt;alert(1)");
    expect(html).toContain("untrusted-external");
    expect(html).not.toContain("<b>Bold");
    expect(await decide("accept", "another")).toBe(409);
    expect(await decide("reject", revision)).toBe(303);
    expect(await decide("accept", revision)).toBe(404);
    expect((await ody.call("mimir.read", { page_id })).status).toBe(403);
  });

  it("gives an agent no way to promote a draft", async () => {
    const { page_id, revision } = await contentOf(ody, "mimir.draft", draftOf("Ambitious"));
    const target = { page_id, expected_revision: revision };
    const boiler = await read("Home/Boiler.MD");

    const answers = [
      await ody.call("mimir.accept", target),
      await ody.call("mimir.update", { ...target, markdown: "Promoted" }),
      await ody.call("mimir.supersede", {
        page_id: boiler.page_id,
        expected_revision: boiler.revision,
        superseded_by: page_id,
      }),
    ];

    expect(answers.map(({ code }) => code)).toEqual(["policy_denied", "conflict", "conflict"]);
    expect(await ody.toolNames()).not.toContain("mimir.accept");
  });
});

describe("canonical writes", () => {
  const targetOf = async (path) => ({
    page_id: pageIdOf(path),
    expected_revision: (await read(path)).revision,
  });

  it("shows the owner a diff, and raises the page to its writer's clearance", async () => {
    await index({ "bins.md": general("Bins go out on Monday.") });
    const target = await targetOf("bins.md");

    const asked = await ody.call("mimir.update", { ...target, markdown: "Bins go out on Friday." });
    const { preview, sentence } = await stack.api.get(`/api/approvals/${asked.approval.approval_id}`);
    await stack.decide(asked, "approve_once");

    expect(sentence).toBe('Change the page "bins". It becomes private.');
    expect(preview).toContain("-Bins go out on Monday.\n+Bins go out on Friday.");
    expect((await ody.outcome(asked)).state).toBe("succeeded");
    await until(async () => (await titlesFor(ody, "Friday")).length === 1);
    expect(await titlesFor(huginn, "bins")).toEqual([]);
    expect((await ody.call("mimir.update", { ...target, markdown: "Stale" })).code).toBe("conflict");
  });

  it("never imports over a page that was changed in Pantheon, and reports the conflict", async () => {
    await index({ "oil.md": "Oil is ordered in May." });
    await approvedCall(stack, ody, "mimir.update", {
      ...(await targetOf("oil.md")),
      markdown: "Oil is ordered in June.",
    });
    expect((await index()).conflicts).toEqual([]);

    expect((await index({ "oil.md": "Oil is ordered in July." })).conflicts).toEqual(["oil.md"]);
    expect((await read("oil.md")).markdown).toBe("Oil is ordered in June.");

    await index({ "oil.md": "---\nclassification: sensitive\n---\nOil" });
    await expect(read("oil.md")).rejects.toThrow("classification_denied");

    writeNotes(notes, { "oil.md": "Oil is ordered in July." });
    await importNotes(notesFolderOf(stack.stack.plan.deployment), stack.api, "oil.md");
    expect((await read("oil.md")).markdown).toBe("Oil is ordered in July.");
  });

  it("supersedes and trashes, each with an approval of its own", async () => {
    await index({ "tape.md": general("Archive to tape."), "disk.md": "Archive to disk." });

    await approvedCall(stack, ody, "mimir.supersede", {
      ...(await targetOf("tape.md")),
      superseded_by: pageIdOf("disk.md"),
    });
    expect(await titlesFor(ody, "archive")).toEqual(["disk"]);
    expect(await read("tape.md")).toMatchObject({
      canonical_state: "superseded",
      superseded_by: [pageIdOf("disk.md")],
    });

    expect((await contentOf(huginn, "mimir.read", { page_id: pageIdOf("tape.md") })).superseded_by).toEqual(
      [],
    );

    await approvedCall(stack, ody, "mimir.trash", await targetOf("disk.md"));
    await index();
    expect(await titlesFor(ody, "archive")).toEqual([]);
  });

  it("exports Markdown that imports again as the same pages", async () => {
    const folder = tempFolder();
    const before = (await index()).generation;

    await exportPages(stack.api, folder);
    const exported = ["Home/Boiler.MD", "bins.md", "旅行.md"].map((path) => [
      path,
      readFileSync(join(folder, path), "utf8"),
    ]);
    const again = await index(Object.fromEntries(exported));

    expect(exported[0][1]).toContain("aliases: [furnace]");
    expect(existsSync(join(folder, ".trash/disk.md"))).toBe(true);
    expect(again).toMatchObject({ unchanged: true, conflicts: [], generation: before });
  });
});

it("starts despite a bad note, and does nothing for capabilities that are off", async () => {
  writeNotes(notes, { "bad.md": "---\ntype: Banana\n---\n" });
  await stack.start();
  expect((await stack.api.get("/api/index")).last.generation.problems[0]).toMatch(/^bad\.md: type:/);

  await stack.start({ capabilities: ["workloads", "knowledge-read"] });

  expect(await ody.toolNames()).toEqual(["mimir.read", "approval.status"]);
  for (const path of ["/api/drafts", "/api/index"]) expect((await stack.api.send(path)).status).toBe(403);
});

it("gives a transcript one draft, however it is worded the second time", async () => {
  const muninn = {
    classifications: ["private"],
    tools: { "mimir.draft": { decision: "allow" }, "transcripts.commit": {} },
  };
  await stack.start({
    // Transcripts are off, so nothing is sent to Hermes.
    manifest: {
      ...MINIMAL,
      ...manifest,
      hermes: { url: stack.api.url, secret: "HERMES" },
      transcripts: { sources: ["signal"] },
      workloads: { muninn },
    },
    secrets: { HERMES: "unused" },
    capabilities: ["workloads", "knowledge-read", "drafts"],
  });
  const provenance = { source_type: "conversation", source_id: "a".repeat(64) };
  const draft = (title) => contentOf(stack.agent("muninn"), "mimir.draft", { ...draftOf(title), provenance });

  const [first, second] = [await draft("One wording"), await draft("Another wording")];

  expect(second).toMatchObject({ page_id: first.page_id, note: expect.stringContaining("Nothing new") });
  expect(second.change_id).not.toBe(first.change_id);
});
