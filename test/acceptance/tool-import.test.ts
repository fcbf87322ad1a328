import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { parseManifest } from "../../cli/deployment/manifest-file.ts";
import { planOf } from "../../cli/plan/plan.ts";
import { readClientFile } from "../../cli/tools/client-file.ts";
import { connectorDraft } from "../../cli/tools/connector-draft.ts";
import { importTools } from "../../cli/tools/import.ts";
import { connectorNameFor, toolNameFor } from "../../cli/tools/names.ts";
import { envLine } from "../../cli/tools/new-secrets.ts";
import { Name } from "../../shared/manifest/fields.ts";
import { mcpName } from "../../shared/tools/names.ts";
import { passthroughExecutor } from "../stand-ins/executor.ts";
import { WireServer } from "../stand-ins/mcp-server.ts";
import { deploymentFolder, pantheon, startDev, tempFolder } from "../support/cli.ts";
import { MINIMAL, until } from "../support/deployment.ts";

const STDIO_SERVER = join(import.meta.dirname, "../stand-ins/stdio-server.mjs");
const LONG_NAME = "n".repeat(70);
const MANIFEST = `# My agents
schema: pantheon.deployment.v1
owner: { id: ada } # that is me

workloads:
  # The assistant
  ody:
    classifications: [general, private]
    # rate_limit: 60/m
  # The watcher
  huginn: {}
`;

const notes = new WireServer()
  .tool("notes.list", { annotations: { readOnlyHint: true } })
  .tool("notes_list", { annotations: { destructiveHint: false } })
  .tool(LONG_NAME)
  .tool("delete all!");
const executor = passthroughExecutor({
  "tools.crm.org.ody.find": () => ({}),
  "tools.executor.coreTools.policies.create": () => ({}),
});

beforeAll(() => Promise.all([notes.start(), executor.start()]));
afterAll(() => Promise.all([notes.stop(), executor.stop()]));

const read = (dir, file = "pantheon.yaml") => readFileSync(join(dir, file), "utf8");
const odyOf = (dir) => parse(read(dir)).workloads.ody;

function folderWith(files) {
  const dir = tempFolder();
  for (const [name, content] of Object.entries({ "pantheon.yaml": MANIFEST, ...files })) {
    mkdirSync(join(dir, name, ".."), { recursive: true });
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return dir;
}

/** The command's own code, in this process. */
async function imported(dir, file, flags = []) {
  const outcome = { failed: false };
  await importTools({
    args: file ? [join(dir, file)] : [],
    option: () => "ody",
    flag: (name) => flags.includes(name),
    deployment: async () => loadDeployment(dir, "local"),
    print: (value) => Object.assign(outcome, value),
    fail: () => Object.assign(outcome, { failed: true }),
  });
  return outcome;
}

it("takes a user's servers into a running `dev`, which keeps the last good manifest after a wrong edit", async () => {
  const mcpServers = {
    "My Notes": { url: notes.url, headers: { Authorization: "Bearer notes-token-1" } },
    files: {
      command: process.execPath,
      args: [STDIO_SERVER],
      env: { API_KEY: "files#key 1", MODE: "quiet" },
    },
  };
  const dir = folderWith({ ".mcp.json": { mcpServers } });
  const dev = await startDev(dir);
  const call = (tool) =>
    dev
      .agent("ody")
      .call(tool)
      .catch(() => ({}));
  const edit = (from, to) => writeFileSync(join(dir, "pantheon.yaml"), read(dir).replace(from, to));
  try {
    const { code, stdout } = await pantheon(
      dir,
      "tools",
      "import",
      join(dir, ".mcp.json"),
      "--workload",
      "ody",
    );
    expect({ code, stdout }).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/my-notes +4 tools added/),
    });
    expect(read(dir)).not.toMatch(/notes-token|files#key/);
    expect(parseEnv(read(dir, "secrets.local.env"))).toEqual({
      ODY_MY_NOTES_TOKEN: "notes-token-1",
      ODY_FILES_API_KEY: "files#key 1",
    });
    expect(statSync(join(dir, "secrets.local.env")).mode & 0o777).toBe(0o600);
    await until(async () => (await call("files.whoami")).code === "approval_required", 60_000);

    edit("name: whoami, risk: read, decision: ask", "name: whoami, risk: read");
    const { result } = await until(
      async () => call("files.whoami").then((answer) => answer.result && answer),
      60_000,
    );
    expect(result.structuredContent.env).toMatchObject({ API_KEY: "[secret]", MODE: "quiet" });

    edit(
      "name: whoami, risk: read",
      "name: whoami, risk: read, rules: [{ when: 'args.a ==', decision: deny }]",
    );
    await until(() => dev.output().includes("The last good manifest stays in force"));
    expect(dev.output()).toMatch(
      /pantheon\.yaml:\d+: workloads\.ody\.tools\.files\.whoami\.rules\.0\.when: this is not valid CEL/,
    );
    const { pid } = (await call("files.whoami")).result.structuredContent;

    await dev.stop();
    await until(() => !isRunning(pid));
  } finally {
    dev.child.kill("SIGINT");
  }
}, 180_000);

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe("tools import", () => {
  const withNotes = (more) =>
    folderWith({ ".mcp.json": { mcpServers: { notes: { url: notes.url } } }, ...more });

  it("keeps every line of the manifest, with its comments and line endings", async () => {
    const dir = withNotes({ "pantheon.yaml": `\uFEFF${MANIFEST.replaceAll("\n", "\r\n")}` });
    await imported(dir, ".mcp.json");
    expect(read(dir).split("\r\n")).toEqual(expect.arrayContaining(`\uFEFF${MANIFEST}`.split("\n")));
  });

  it("avoids colliding and overlong names, and lets no hint allow a call", async () => {
    const dir = withNotes();
    await imported(dir, ".mcp.json");
    const { tools } = odyOf(dir);
    expect(Object.values(tools)).toEqual([
      { connector: "notes", name: "notes.list", risk: "read", decision: "ask" },
      { connector: "notes", name: "notes_list", risk: "low" },
      { connector: "notes", name: LONG_NAME, risk: "high" },
      { connector: "notes", name: "delete all!", risk: "high" },
    ]);
    expect(
      new Set(
        Object.keys(tools)
          .map(mcpName)
          .filter((name) => /^[\w-]{1,48}$/.test(name)),
      ).size,
    ).toBe(4);
    expect(notes.sent("tools/call")).toEqual([]);
  });

  it("allows hinted reads only with --trust-hints", async () => {
    const dir = withNotes();
    await imported(dir, ".mcp.json", ["trust-hints"]);
    expect(odyOf(dir).tools["notes.notes.list"]).toEqual({
      connector: "notes",
      name: "notes.list",
      risk: "read",
    });
  });

  it("warns of a program that is given the deployment's own folder, and trusts none of its hints", async () => {
    const files = { command: process.execPath, args: [STDIO_SERVER, ".."] };
    const dir = folderWith({ ".mcp.json": { mcpServers: { files } } });
    expect((await imported(dir, ".mcp.json", ["trust-hints"])).connectors[0].warning).toContain("its keys");
    expect(odyOf(dir).tools["files.whoami"].decision).toBe("ask");
  });

  it("never brings back a tool or a server that the user removed, and adds what is new", async () => {
    const dir = withNotes();
    await imported(dir, ".mcp.json");
    const edited = read(dir)
      .replace(/.*delete all.*\n/, "")
      .replace("risk: low", "risk: low, decision: deny");
    writeFileSync(join(dir, "pantheon.yaml"), edited);
    expect((await imported(dir, ".mcp.json")).connectors).toEqual([
      { connector: "notes", added: [], left_out: ["delete all!"] },
    ]);
    expect(read(dir)).toBe(edited);

    notes.tool("fresh");
    expect((await imported(dir)).connectors[0].added).toEqual(["notes.fresh"]);
    notes.tools.delete("fresh");
    writeFileSync(join(dir, "imported-tools.json"), "{}");
    expect((await imported(dir)).connectors[0]).toMatchObject({ added: [], left_out: ["delete all!"] });

    writeFileSync(join(dir, "pantheon.yaml"), MANIFEST);
    expect(await imported(dir, ".mcp.json")).toMatchObject({
      failed: false,
      connectors: [{ skipped: expect.stringContaining("You removed it") }],
    });
    expect(read(dir)).toBe(MANIFEST);
  });

  it("reads Hermes' file, with its variables and its own choice of tools", async () => {
    const config = `model: x
mcp_servers:
  notes:
    url: ${notes.url}
    headers:
      X-Api-Key: \${NOTES_KEY}
    tools: { include: ["notes*"], exclude: [notes_list] }
  old: { url: "${notes.url}", enabled: No }
`;
    const dir = folderWith({ "hermes/config.yaml": config, "hermes/.env": "NOTES_KEY=from-hermes" });
    expect(await imported(dir, "hermes/config.yaml")).toMatchObject({ failed: false });
    expect(odyOf(dir).connectors).toEqual({
      notes: { type: "mcp", url: notes.url, headers: { "X-Api-Key": "ODY_NOTES_X_API_KEY" } },
    });
    expect(Object.keys(odyOf(dir).tools)).toEqual(["notes.notes.list"]);
    expect(notes.sent("tools/list").at(-1).headers["x-api-key"]).toBe("from-hermes");
  });

  it("reads Cursor's file, takes the servers that work, and says why it skipped the others", async () => {
    const text = `{ // Cursor allows this
      "mcpServers": {
        "files": { "command": ${JSON.stringify(process.execPath)}, "args": ["${STDIO_SERVER}", "\${workspaceFolder}/docs"], },
        "broken": { "command": ${JSON.stringify(process.execPath)}, "args": ["-e", "console.error('no database')"] },
        "needy": { "url": "${notes.url}", "headers": { "Authorization": "Bearer \${env:NOT_SET_ANYWHERE}" } },
        "executor": { "url": "${executor.url}" },
      } }`;
    const dir = folderWith({ "project/.cursor/mcp.json": text });
    const { failed, connectors } = await imported(dir, "project/.cursor/mcp.json");

    expect(failed).toBe(true);
    expect(connectors.map(({ skipped }) => skipped)).toEqual([
      undefined,
      expect.stringContaining("no database"),
      expect.stringContaining("NOT_SET_ANYWHERE"),
      undefined,
    ]);
    expect(odyOf(dir).connectors).toMatchObject({
      files: { args: [STDIO_SERVER, join(dir, "project/docs")], cwd: "project" },
      executor: { type: "executor" },
    });
    expect(connectors[3].added).toEqual(["crm.find"]);
  });

  it("leaves a workload alone that shares its tools through an anchor", async () => {
    const shared = MANIFEST.replace("  huginn: {}", "    tools: &all {}\n  huginn: { tools: *all }");
    const dir = withNotes({ "pantheon.yaml": shared });
    await expect(imported(dir, ".mcp.json")).rejects.toThrow(
      "workloads.ody.tools is shared through a YAML anchor",
    );
    expect(read(dir)).toBe(shared);
  });

  it.each([
    [{ command: "db", args: ["postgres://ada:hunter22@db/home"] }, ["postgres://ada:hunter22@db/home"]],
    [
      { command: "x", args: ["--api-key", "plain", "--token=abc", "--header", "Authorization: Bearer t"] },
      ["plain", "--token=abc", "Authorization: Bearer t"],
    ],
    [
      {
        command: "docker",
        args: ["run", "-e", "GH_TOKEN", "-e", "DB_PASSWORD=abc", "ghcr.io/github/github-mcp-server"],
      },
      ["DB_PASSWORD=abc"],
    ],
    [
      { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/home/ada/keys"] },
      [],
    ],
    [
      {
        command: "x",
        env: { PIN: "1234", ODD: "Zq8!x", ROOT: "/srv/notes", TZ: "Europe/Oslo", DEBUG: true },
      },
      ["1234", "Zq8!x"],
    ],
    [{ url: "https://example.com/s/k3y0fTheH00k12345/mcp" }, ["/s/k3y0fTheH00k12345/mcp"]],
    [{ url: "https://ada:pw@example.com/mcp?key=abc" }, ["/mcp?key=abc", `Basic ${btoa("ada:pw")}`]],
  ])("moves out the credentials of %j, and nothing else", (entry, expected) => {
    const dir = folderWith({ ".mcp.json": { mcpServers: { server: entry } } });
    const kept = [];
    connectorDraft(readClientFile(join(dir, ".mcp.json")).get("server").value, dir, (_label, value) =>
      kept.push(value),
    );
    expect(kept).toEqual(expected);
  });

  it("gives any names valid, distinct ones", () => {
    fc.assert(
      fc.property(
        fc.uniqueArray(
          fc.oneof(fc.string({ unit: "binary", maxLength: 90 }), fc.stringMatching(/^[a._]{1,4}$/)),
        ),
        (names) => {
          const [connectors, tools] = [new Set(), new Set()];
          for (const name of names) {
            connectors.add(Name.parse(connectorNameFor(name, connectors)));
            const tool = toolNameFor(`x.${name}`, tools);
            expect(tool).toMatch(/^[A-Za-z0-9][\w.-]{0,47}$/);
            tools.add(mcpName(tool));
          }
          expect([connectors.size, tools.size]).toEqual([names.length, names.length]);
        },
      ),
    );
  });

  it("writes any secret so that it reads back exactly", () => {
    const values = fc.string({ minLength: 1, unit: fc.constantFrom(..."a #='\"\\n\n$é") });
    fc.assert(fc.property(values, (value) => parseEnv(`${envLine("A", value)}\nB='b'`).A === value));
  });

  it("reads any JSON as servers, each usable or with a reason", () => {
    const file = join(tempFolder(), "mcp.json");
    const entry = fc.dictionary(
      fc.constantFrom("url", "command", "args", "env", "headers", "tools", "enabled"),
      fc.jsonValue({ maxDepth: 2 }),
    );
    fc.assert(
      fc.property(fc.oneof(entry, fc.jsonValue()), (server) => {
        writeFileSync(file, JSON.stringify({ mcpServers: { server } }));
        const found = readClientFile(file).get("server");
        expect(found.ok ? connectorDraft(found.value, "/", () => "NAME").type : found.message).toBeTruthy();
      }),
    );
  });
});

describe("the manifest's connectors and rules", () => {
  const load = (workloads) => () =>
    parseManifest(JSON.stringify({ ...MINIMAL, workloads }), "pantheon.yaml", "local");
  const at = (url, type = "executor") => ({ connectors: { c: { type, url } } });
  const ruled = (when, decision = "deny") => ({
    ...at("http://a/mcp", "mcp"),
    tools: { t: { connector: "c", rules: [{ when, decision }] } },
  });

  it.each([
    [{ ody: ruled("args.to ==") }, "not valid CEL"],
    [{ ody: ruled('to == "x"') }, "Arguments are written as args.to"],
    [{ ody: ruled('args.to.endswith("x")') }, 'no function "endswith"'],
    [{ ody: ruled('args.to.matches("(")') }, "missing closing )"],
    [{ ody: ruled("args.to.endsWith()") }, 'endsWith" does not take 0'],
    [{ ody: ruled("args.size() + 1") }, "must give true or false"],
    [{ ody: ruled("true", "allow") }, "a high-risk tool cannot be `allow`"],
    [
      {
        ody: {
          tools: { "approval.status": { rules: [{ when: "args.wait_second > 1", decision: "deny" }] } },
        },
      },
      'Did you mean "wait_seconds"?',
    ],
    [{ ody: { tools: { "approval.status": { fixed: { wait_seconds: 2 ** 60 } } } } }, "loses digits"],
    [{ ody: { ...at("http://a/mcp"), tools: { execute: { connector: "c" } } } }, "are never exposed"],
    [
      {
        ody: {
          ...at("http://a/mcp"),
          tools: { t: { connector: "c", name: "executor.org.x.policies.create" } },
        },
      },
      "are never exposed",
    ],
    [
      { ody: at("http://localhost:4788/mcp"), muninn: at("http://127.0.0.1:4788/") },
      "ody already uses the Executor",
    ],
    [{ ody: { connectors: { c: { type: "mcp" } } } }, "either a `url`, or the `command`"],
    [{ ody: { connectors: { c: { type: "mcp", command: "x", secret: "KEY" } } } }, "under `env`"],
  ])("catches mistake %# at load", (workloads, message) => {
    expect(load(workloads)).toThrow(message);
  });

  it("rules out deploying a stdio server, until the environment puts it in an Executor", async () => {
    const workloads = { ody: { connectors: { files: { type: "mcp", command: "node", args: ["x"] } } } };
    const inExecutor = {
      ody: { connectors: { files: { type: "executor", command: null, url: "https://e.example.com" } } },
    };
    const dir = deploymentFolder({
      workloads,
      environments: { staging: {}, production: { workloads: inExecutor } },
    });
    const blockers = async (environment) =>
      (
        await planOf(loadDeployment(dir, environment), {
          capabilities: [],
          urlOf: () => "https://example.com",
        })
      ).blockers.filter((line) => line.includes("files"));
    expect(await blockers("staging")).toEqual([expect.stringContaining("Put it in an Executor")]);
    expect(await blockers("production")).toEqual([]);
  });
});
