import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { parseManifest } from "../../cli/deployment/manifest-file.ts";
import { rebuild, startRebuild } from "../../cli/knowledge/rebuild.ts";
import { Affine, WORKSPACE } from "../stand-ins/affine.ts";
import { FaultyEngine, MEM0_KEY, Mem0Server } from "../stand-ins/mem0.ts";
import { approvedCall, contentOf } from "../support/calls.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder } from "../support/cli.ts";
import { auditRecords, freshDeployment, MINIMAL, until } from "../support/deployment.ts";
import { ALL_MIMIR_TOOLS, draftOf, titlesFor } from "../support/knowledge.ts";

const affine = new Affine();
const engine = new FaultyEngine();
let stack, ody, mem0, indexer, connector, manifest, secrets, boiler;

const pageText = (text, classification = "private", state = "canonical") =>
  `\`\`\`yaml\ntype: Topic\nclassification: ${classification}\ncanonical_state: ${state}\n\`\`\`\n\n${text}`;
const addPage = (title, text, classification) => affine.add(title, pageText(text, classification));
const build = async (force) => (await rebuild(stack.api, force)).generation;
const activeId = async () =>
  (await stack.api.get("/api/index")).generations.find(({ status }) => status === "active").generation_id;
const rowsOf = (generation) => engine.rows.filter(({ run_id }) => run_id === generation);
const targetOf = (doc) => ({ page_id: doc.id, expected_revision: affine.revisionOf(doc) });

beforeAll(async () => {
  [indexer, connector, mem0] = await Promise.all([
    affine.connector("indexer", { readOnly: true }),
    affine.connector("ody"),
    new Mem0Server(engine).start(),
  ]);
  boiler = addPage("Boiler", "The boiler is serviced in September.\nIts model_name is: Vitodens.");
  addPage("Insulin", "The insulin is in the boiler room.", "sensitive");
  addPage("Bees", "The neighbour keeps bees");
  affine.add("Getting started", "The boiler plate of a new workspace, with no metadata.");
  secrets = { INDEXER: indexer.token, ODY: connector.token, MEM0_KEY };
  manifest = {
    components: { "affine-mcp": "3.8.5", mem0: "2.0.18" },
    knowledge: {
      pages: { type: "affine", workspace: WORKSPACE, ...indexer.entry("INDEXER") },
      search: mem0.entry,
    },
    workloads: {
      ody: {
        classifications: ["general", "private"],
        rate_limit: "10000/m",
        affine: connector.entry("ODY"),
        tools: ALL_MIMIR_TOOLS,
      },
    },
  };
  stack = await freshDeployment(manifest, { secrets });
  ody = stack.agent("ody");
  await build();
});

afterEach(() => {
  engine.faults.clear();
  Object.assign(connector, { user: "ody", ignoresRevisions: false, before: () => {} });
  indexer.before = mem0.afterAdd = () => {};
});

afterAll(() => Promise.all([stack.dispose(), affine.stop(), mem0.stop()]));

it("passes the same checks on AFFiNE and Mem0, and leaves no page or memory of its own", async () => {
  const [live, rows] = [() => affine.titled("").filter(({ inTrash }) => !inTrash).length, [...engine.rows]];
  const before = live();

  const { evidence, failed } = await runChecks(deploymentFolder(manifest, secrets), [
    "knowledge-read",
    "index",
    "drafts",
    "canonical-writes",
  ]);

  expect(failed).toEqual([]);
  expect(evidence[1].versions.components).toEqual([
    { component: "affine-mcp", pin: "3.8.5", basis: "reported" },
    { component: "mem0", pin: "2.0.18", basis: "attested" },
  ]);
  expect([live(), engine.rows]).toEqual([before, rows]);
  for (const doc of affine.titled("[check")) affine.docs.delete(doc.id);
});

it("cannot be enabled for writes while any writer's connector would ignore expectedRevision", async () => {
  const [current, old] = await Promise.all([
    affine.connector("muninn"),
    affine.connector("odin", { ignoresRevisions: true }),
  ]);
  const writer = (entry) => ({ affine: entry, tools: { "mimir.draft": {} } });
  const workloads = {
    ...manifest.workloads,
    muninn: writer(current.entry("MUNINN")),
    odin: writer(old.entry("ODIN")),
  };
  const dir = deploymentFolder(
    { ...manifest, workloads },
    { ...secrets, MUNINN: current.token, ODIN: old.token },
  );

  const { evidence, failed } = await runChecks(dir, ["drafts"]);

  expect(evidence[0].verdict).toBe("failed");
  expect(failed.map(({ actual }) => actual)).toEqual([[expect.stringMatching(/^odin: .*expectedRevision/)]]);
  expect(old.sessions.size).toBe(0);
  for (const doc of affine.titled("[check")) affine.docs.delete(doc.id);
});

it("verifies a deployment that only reads, on two pages that the owner has made", async () => {
  const reader = await affine.connector("reader", { readOnly: true });
  const workloads = { ody: { affine: reader.entry("READER"), tools: { "mimir.search": {} } } };
  const dir = deploymentFolder({ ...manifest, workloads }, { ...secrets, READER: reader.token });
  const pages = [
    addPage("[check pantheon] Spare key", "The spare key is under the stone heron."),
    addPage("[check pantheon] Safe code", "The safe code is painted on the stone heron.", "sensitive"),
  ];

  const { failed } = await runChecks(dir, ["knowledge-read", "index"]);

  expect(failed).toEqual([]);
  expect((await ody.call("mimir.read", { page_id: pages[0].id })).status).toBe(403);
  for (const { id } of pages) affine.docs.delete(id);
});

describe("the manifest", () => {
  const problemsWith = (changes) => () =>
    parseManifest(stringify({ ...MINIMAL, ...manifest, ...changes }), "pantheon.yaml", "local");
  const withMuninn = (muninn) => problemsWith({ workloads: { ...manifest.workloads, muninn } });
  const own = { url: "http://127.0.0.1:1/mcp", secret: "MUNINN", user: "muninn@example.com" };

  it("lets no two identities share a connector, a secret or a user", () => {
    expect(withMuninn({ affine: own })).not.toThrow();
    expect(withMuninn({ affine: { ...own, url: `${connector.entry().url}/` } })).toThrow(
      "ody already uses the connector",
    );
    expect(withMuninn({ affine: { ...own, secret: "INDEXER" } })).toThrow(
      "the indexer already uses the secret INDEXER",
    );
    expect(withMuninn({ affine: { ...own, user: "ODY@example.com" } })).toThrow("ody already uses the user");
    expect(withMuninn({ connectors: { raw: { type: "mcp", url: connector.entry().url } } })).toThrow(
      "bypass classifications",
    );
    expect(withMuninn({ tools: { "mimir.read": {} } })).toThrow("its own AFFiNE connector");
  });

  it("refuses pins that are too old", () => {
    expect(problemsWith({ components: { mem0: "2.0.5" } })).toThrow("2.0.15 or later");
    expect(problemsWith({ components: { "affine-mcp": "3.2.2" } })).toThrow("3.8.0 or later");
  });
});

describe("reading AFFiNE", () => {
  it("gives content, metadata and revision, under the workload's own identity", async () => {
    indexer.calls.length = 0;

    const page = await contentOf(ody, "mimir.read", { page_id: boiler.id });
    const { results } = await contentOf(ody, "mimir.search", { query: "boiler" });

    expect(page).toMatchObject({
      title: "Boiler",
      classification: "private",
      revision: affine.revisionOf(boiler),
    });
    expect(page.markdown).toMatch(/^The boiler is serviced/);
    expect(results.map(({ excerpt }) => excerpt)).toEqual([
      "Boiler\nThe boiler is serviced in September.\nIts model_name is: Vitodens.",
    ]);
    expect(indexer.calls).toEqual([]);
  });

  it("neither serves nor indexes a trashed page, even when the listing calls it live", async () => {
    const lease = addPage("Old lease", "The lease ran until May.");
    const { page_count } = await build();
    expect(await titlesFor(ody, "lease")).toEqual(["Old lease"]);

    lease.inTrash = affine.listsNoTrash = true;

    expect(await titlesFor(ody, "lease")).toEqual([]);
    expect((await build()).page_count).toBe(page_count - 1);
  });

  it("omits an orphaned hit", async () => {
    const orphan = addPage("Orphan", "Oliver asked for more.");
    await build();

    affine.docs.delete(orphan.id);

    expect(await titlesFor(ody, "Oliver")).toEqual([]);
  });

  it("keeps one session through restarts, and opens another when the connector forgets it", async () => {
    connector.sessions.clear();
    await contentOf(ody, "mimir.read", { page_id: boiler.id });

    await stack.start();
    await contentOf(ody, "mimir.read", { page_id: boiler.id });

    expect(connector.sessions.size).toBe(1);
  });

  it("fails a build on a malformed block, naming the page and field", async () => {
    const bad = addPage("Typo", "Text", "privat");

    const { problems } = await build();
    affine.docs.delete(bad.id);

    expect(problems).toEqual([expect.stringContaining(`"Typo" (${bad.id}): classification: "privat"`)]);
  });

  it("starts over when a page changes under a build, so that its snapshot is consistent", async () => {
    const moving = addPage("Moving", "First wording");
    let reads = 0;
    indexer.before = (_tool, { docId }) =>
      docId === moving.id && ++reads === 3 && affine.edit(moving, pageText("Second wording"));

    expect((await build()).status).toBe("active");

    expect(reads).toBeGreaterThan(3);
    expect(await titlesFor(ody, "Second wording")).toEqual(["Moving"]);
  });
});

describe("writing AFFiNE", () => {
  it.each([
    [1, "an empty page"],
    [2, "its registration"],
    [3, "its content"],
  ])("finishes one draft after a creation that died at write %i, %s", async (writes) => {
    const title = `Half ${writes}`;
    connector.creationDiesAfter = writes;

    const { page_id } = await contentOf(ody, "mimir.draft", draftOf(title, "Bees swarm in May"));

    expect(affine.titled(title).filter(({ listed }) => listed)).toMatchObject([
      { id: page_id, editor: "ody" },
    ]);
    expect((await stack.api.get(`/api/drafts/${page_id}`)).markdown).toBe("Bees swarm in May");
  });

  it("makes one draft when Pantheon is killed after sending it", async () => {
    connector.before = (tool) =>
      tool === "find_doc_by_title" && affine.titled("Killed").length > 0 && new Promise(() => {});
    ody.call("mimir.draft", draftOf("Killed"), { request_id: "killed" }).catch(() => {});
    await until(() => affine.titled("Killed").length > 0);
    await stack.stack.stop();
    connector.before = () => {};

    await stack.start();
    const { result } = await ody.call("mimir.draft", draftOf("Killed"), { request_id: "killed" });

    expect(affine.titled("Killed").map(({ id }) => id)).toEqual([result.structuredContent.page_id]);
  });

  it("writes nothing as another user", async () => {
    connector.user = "someone-else";

    const answer = await ody.call("mimir.draft", draftOf("Impostor"));

    expect(answer.safe_message).toContain("not signed in as the user");
    expect(affine.titled("Impostor")).toEqual([]);
  });

  it("fails a draft whose connector changed its user during the write", async () => {
    connector.before = (tool) =>
      tool === "create_doc_from_markdown" && Object.assign(connector, { user: "someone-else" });

    const answer = await ody.call("mimir.draft", draftOf("Switched"));

    expect(answer.result).toBeUndefined();
    expect((await stack.api.get("/api/drafts")).drafts.map(({ title }) => title)).not.toContain("Switched");
  });

  it("writes nothing through a connector that would ignore expectedRevision", async () => {
    connector.ignoresRevisions = true;
    const { edits } = boiler;

    const draft = await ody.call("mimir.draft", draftOf("Unchecked"));
    const update = await ody.call("mimir.update", {
      ...targetOf(boiler),
      markdown: "Overwritten",
    });

    expect([draft.code, update.code, boiler.edits]).toEqual([
      "upstream_version_unsupported",
      "upstream_version_unsupported",
      edits,
    ]);
  });

  it("accepts only the revision that was read, as the drafting user, and indexes it", async () => {
    const { page_id, revision } = await contentOf(
      ody,
      "mimir.draft",
      draftOf("Gutter", "Wasps nest in the gutter."),
    );
    const doc = affine.docs.get(page_id);
    affine.edit(doc, pageText("Hornets nest in the gutter.", "private", "candidate"));
    const accept = (revision) => stack.api.post(`/api/drafts/${page_id}/accept`, { revision });

    await expect(accept(revision)).rejects.toThrow("has changed");
    await accept((await stack.api.get(`/api/drafts/${page_id}`)).revision);

    expect(doc).toMatchObject({ title: "Gutter", editor: "ody" });
    await until(async () => (await titlesFor(ody, "Hornets")).includes("Gutter"));
    expect(await auditRecords(stack)).toContainEqual(
      expect.objectContaining({ tool_id: "mimir.accept", downstream_identity: "id-ody" }),
    );
  });

  it("gives a conflict for an edit that lands just before the write", async () => {
    const doc = addPage("Raced", "Ours");
    connector.before = (tool) => tool === "replace_doc_with_markdown" && affine.edit(doc, pageText("Theirs"));

    const { code } = await approvedCall(stack, ody, "mimir.trash", targetOf(doc));

    expect([code, doc.editor, doc.inTrash]).toEqual(["conflict", "owner", false]);
  });

  it("trashes with approval, and refuses to rewrite a page that holds a database", async () => {
    const [plain, rich] = [addPage("Plain", "Text"), addPage("Rich", "Text")];
    rich.blocks.push({ flavour: "affine:database" });

    const trashed = await approvedCall(stack, ody, "mimir.trash", targetOf(plain));
    const refused = await ody.call("mimir.update", { ...targetOf(rich), markdown: "Less" });

    expect([trashed.state, plain.inTrash]).toEqual(["succeeded", true]);
    expect(refused.safe_message).toContain("Change it in AFFiNE");
  });

  it("never sends the indexer's connector a write", () => {
    expect(
      indexer.calls.filter((tool) => !/^(current_user|list_docs|read_doc|find_doc_by_title)$/.test(tool)),
    ).toEqual([]);
    expect(indexer.calls).toContain("read_doc");
  });
});

describe("Mem0", () => {
  it.each([
    ["rewrites", "read_back_passed"],
    ["stores-nothing", "read_back_passed"],
    ["finds-nothing", "representative_queries_passed"],
    ["inverts", "representative_queries_passed"],
  ])("leaves a generation inactive if it %s", async (fault, validation) => {
    await build();
    const active = await activeId();
    engine.faults.add(fault);

    const generation = await build(true);

    expect(generation).toMatchObject({ status: "failed", validation: { [validation]: false } });
    expect(await activeId()).toBe(active);
    await until(() => rowsOf(generation.generation_id).length === 0);
  });

  it("is an explicit error while it is down, and is filled again if it lost its data", async () => {
    await mem0.stop();
    const answer = await ody.call("mimir.search", { query: "boiler" });
    engine.rows = [];
    await mem0.start();

    expect(answer).toMatchObject({ status: 503, code: "connector_unavailable" });
    expect((await rebuild(stack.api)).unchanged).toBe(false);
    expect(await titlesFor(ody, "boiler")).toEqual(["Boiler"]);
  });

  it("gives at most the limit, all permitted and current, when it ignores filters, limits and order", async () => {
    for (let n = 0; n < 14; n++) addPage(`Part ${n}`, `boiler part ${n}`, n % 2 ? "sensitive" : "general");
    await build();
    const { generation_id } = await build(true);
    engine.faults.add("ignores-filters");

    const { results, index_generation } = await contentOf(ody, "mimir.search", { query: "boiler", limit: 3 });

    expect(index_generation).toBe(generation_id);
    expect(results.map(({ classification }) => classification)).toEqual(["private", "general", "general"]);
    expect(new Set(results.map(({ title }) => title)).size).toBe(3);
  });

  it("resumes a build after a crash without duplicates, and retires 250 chunks through capped listings", async () => {
    const paragraphs = Array.from({ length: 250 }, (_, n) => `## Day ${n}\n\n${`entry${n} `.repeat(50)}`);
    const long = addPage("Log", paragraphs.join("\n\n"));
    const crashAt = mem0.adds + 50;
    mem0.afterAdd = (adds) => adds >= crashAt && new Promise(() => {});
    const ticket = await startRebuild(stack.api);
    await until(() => mem0.adds >= crashAt);
    const { building, generations } = await stack.api.get("/api/index");
    expect([building.phase, generations[0].status]).toEqual(["storing", "staged"]);
    await stack.stack.stop();
    mem0.afterAdd = () => {};

    await stack.start();
    const large = await build();

    expect((await stack.api.get("/api/index")).last.ticket).toBeGreaterThan(ticket);
    expect(large.generation_id).toBe(generations[0].generation_id);
    expect(large.chunk_count).toBeGreaterThan(250);
    expect(rowsOf(large.generation_id)).toHaveLength(large.chunk_count);

    const stranger = {
      id: "theirs",
      memory: "Not ours",
      user_id: "another-app",
      run_id: large.generation_id,
    };
    engine.rows.push(stranger);
    affine.docs.delete(long.id);
    engine.faults.add("caps-listings");
    await build();
    const active = await build(true);

    await until(() => rowsOf(large.generation_id).length === 1);
    expect(rowsOf(large.generation_id)).toEqual([stranger]);
    expect(rowsOf(active.generation_id)).toHaveLength(active.chunk_count);
  });
});

it("picks up edits on its schedule", async () => {
  await stack.start({
    manifest: { ...MINIMAL, ...manifest, knowledge: { ...manifest.knowledge, reindex_every: "300ms" } },
  });
  await build();

  addPage("Quince", "Quince jelly sets in an hour.");

  await until(async () => (await titlesFor(ody, "Quince jelly")).includes("Quince"));
});
