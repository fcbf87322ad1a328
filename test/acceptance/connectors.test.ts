import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { passthroughExecutor } from "../stand-ins/executor.ts";
import { WireServer } from "../stand-ins/mcp-server.ts";
import { auditRecords, freshDeployment, mcpClient, until } from "../support/deployment.ts";

const STDIO_SERVER = join(import.meta.dirname, "../stand-ins/stdio-server.mjs");
const SECRETS = {
  HOME_TOKEN: "home-5ecret/t0ken+42",
  FILES_KEY: "files-5ecret-key-77",
  HOOK_PATH: "/s/k3y0fTheH00k12345/mcp",
};
const BIG = JSON.rawJSON("9007199254740993");
const PNG = { type: "image", mimeType: "image/png", data: Buffer.alloc(3e6, "png").toString("base64") };

const home = new WireServer();
const modern = new WireServer({ revision: "2026-07-28" });
const plain = new WireServer({ hasSessions: false });
const huge = new WireServer({ pageSize: 7 });
const recipes = new WireServer({ hangs: true }).tool("find");
const beta = passthroughExecutor({}).tool("call").tool("describe").tool("execute").tool("resume");
const executor = passthroughExecutor({
  "tools.crm.org.ody.find": (args) => ({ data: { found: args } }),
  "tools.crm.org.ody.blocked": () => ({ error: { code: "tool_blocked", message: "see crm.org.muninn" } }),
  "tools.crm.org.ody.crash": () => ({ error: "Error: Internal tool error [1]\n at stack" }),
});
const servers = [home, modern, plain, huge, recipes, beta, executor];
let stack, ody;

const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
const reply = (id, text) =>
  JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } });
const textOf = ({ result }) => result.content.map(({ text }) => text).join("\n");

/** Ways in which a write's reply can go wrong. Each has tempted some client to send it again. */
const MISHAPS = {
  dropped: ({ response }) => void response.destroy(),
  error500: ({ response }) => void response.writeHead(500).end(),
  redirect: ({ response }) => void response.writeHead(307, { location: "/mcp" }).end(),
  unauthorized: ({ response }) => void response.writeHead(401).end(),
  sessionGone: ({ response }) => void response.writeHead(404).end(),
  inputRequired: () => ({ resultType: "input_required", requestState: "again" }),
  emptyStream: ({ response }) => void stream(response).end(),
};

beforeAll(async () => {
  home
    .tool("echo")
    .tool("digits", {
      answer: () => ({ content: [], structuredContent: { invoice: BIG }, _meta: { page: 2 } }),
    })
    .tool("picture", {
      answer: () => ({ content: [{ type: "text", text: "Here" }, PNG], structuredContent: { ok: true } }),
    })
    .tool("flood", { answer: () => ({ content: [{ type: "text", text: "x".repeat(13 * 2 ** 20) }] }) })
    .tool("mishap", { answer: ({ how }, http) => MISHAPS[how](http) })
    .tool("hang", { answer: () => undefined })
    .tool("framed", {
      answer(_args, { id, response }) {
        const progress = JSON.stringify({ jsonrpc: "2.0", method: "notifications/progress" });
        const roots = JSON.stringify({ jsonrpc: "2.0", id: "r1", method: "roots/list" });
        const split = reply(id, "语 framed").replace('"result"', '\r\ndata: "result"');
        const bytes = Buffer.from(
          `\uFEFF: hi\r\n\r\ndata: ${progress}\r\n\r\ndata: ${roots}\r\n\r\nevent: message\r\ndata: ${split}\r\n\r\n`,
        );
        const middle = bytes.indexOf("语") + 1;
        stream(response).write(bytes.subarray(0, middle), () =>
          setTimeout(() => response.write(bytes.subarray(middle)), 10),
        );
      },
    })
    .tool("resumed", {
      answer(_args, { id, response }) {
        home.intercept = ({ headers }, resumption) =>
          headers["last-event-id"] === "e1" &&
          stream(resumption).end(`id: e2\ndata: ${reply(id, "resumed")}\n\n`);
        stream(response).end("id: e1\nretry: 10\ndata: \n\n");
      },
    })
    .tool("leak", {
      description: `Uses the key ${SECRETS.HOME_TOKEN}.`,
      answer: (_args, { headers }) => ({
        content: [
          { type: "text", text: JSON.stringify(headers) },
          {
            type: "resource",
            resource: {
              uri: `x:${encodeURIComponent(headers.authorization)}`,
              blob: btoa(`a${headers.authorization}`),
            },
          },
        ],
        structuredContent: { [headers.authorization]: BIG },
        isError: true,
      }),
    })
    .tool("odd", {
      description: null,
      inputSchema: {
        $schema: "http://json-schema.org/draft-04/schema#",
        properties: {
          anything: true,
          id: { type: "integer", maximum: JSON.rawJSON("9223372036854775807") },
          slug: { type: "string", pattern: "^(?P<slug>[a-z\\_]+)$" },
          words: { type: "string", pattern: "^(\\w+\\s?)*$" },
          link: { type: "string", format: "uri" },
          tree: { $ref: "#/definitions/tree" },
        },
        definitions: { tree: { type: "array", items: { $ref: "#/definitions/tree" } } },
      },
    });
  const mirrored = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  modern.tool("météo", { inputSchema: mirrored });
  plain.tool("where", {
    answer: (_args, { url }) => ({ content: [{ type: "text", text: `key ${url.split("/")[2]}` }] }),
  });
  for (let n = 0; n < 500; n++) huge.tool(`t${n}`);
  await Promise.all(servers.map((server) => server.start()));

  const read = (connector, name) => ({ connector, name, risk: "read" });
  const write = (connector, name) => ({ connector, name, risk: "low", decision: "allow" });
  const reads = (connector, names) =>
    Object.fromEntries(names.map((name) => [`${connector}.${name}`, read(connector, name)]));
  const program = { type: "mcp", command: process.execPath, args: [STDIO_SERVER, 7] };
  process.env.OTHER_WORKLOADS_TOKEN = "not for programs";
  stack = await freshDeployment(
    {
      workloads: {
        ody: {
          rate_limit: "10000/m",
          connectors: {
            home: { type: "mcp", url: home.url, secret: "HOME_TOKEN" },
            hasty: { type: "mcp", url: home.url, timeout: "300ms" },
            modern: { type: "mcp", url: modern.url },
            plain: { type: "mcp", url: new URL(plain.url).origin, secret_path: "HOOK_PATH" },
            huge: { type: "mcp", url: huge.url },
            crm: { type: "executor", url: executor.url },
            beta: { type: "executor", url: beta.url },
            raw: { type: "mcp", url: executor.url },
            files: { ...program, env: { MODE: "quiet", KEY: { secret: "FILES_KEY" } } },
            absent: { type: "mcp", command: "/no/such/program" },
          },
          tools: {
            ...reads("home", ["echo", "digits", "flood", "framed", "leak", "odd"]),
            ...reads("huge", [...huge.tools.keys()]),
            ...reads("files", ["whoami", "digits", "picture", "read", "mutate"]),
            ...reads("plain", ["where"]),
            ...reads("absent", ["anything"]),
            "home.picture": { connector: "home", name: "picture" },
            "home.write": write("home", "echo"),
            "home.mishap": write("home", "mishap"),
            "home.resumed": write("home", "resumed"),
            "home.hang": write("hasty", "hang"),
            "modern.weather": read("modern", "météo"),
            "files.crash": write("files", "crash"),
            "crm.find": read("crm", "tools.crm.org.ody.find"),
            "crm.blocked": write("crm", "crm.org.ody.blocked"),
            "crm.crash": write("crm", "crm.org.ody.crash"),
            "beta.find": read("beta", "crm.org.ody.find"),
            "raw.invoke": read("raw", "invoke"),
          },
        },
        muninn: {
          connectors: {
            recipes: { type: "mcp", url: recipes.url, timeout: "1s" },
            calendar: { type: "mcp", url: home.url },
            files: program,
          },
          tools: {
            ...reads("recipes", ["find"]),
            ...reads("calendar", ["echo"]),
            ...reads("files", ["whoami"]),
          },
        },
      },
    },
    { secrets: SECRETS },
  );
  ody = stack.agent("ody");
});

afterAll(() => Promise.all([stack?.dispose(), ...servers.map((server) => server.stop())]));

describe("any conforming server", () => {
  it("serves 500 tools from 72 pages", async () => {
    expect((await ody.call("huge.t499", { n: 1 })).result.structuredContent).toEqual({ n: 1 });
    expect((await ody.toolNames()).filter((name) => name.startsWith("huge."))).toHaveLength(500);
  });

  it("lists an odd schema so that the official client takes it, and still checks what it can", async () => {
    const client = await mcpClient(ody);
    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === "home_odd").inputSchema).toMatchObject({
      type: "object",
      properties: { anything: {} },
    });

    const args = {
      anything: null,
      id: 5,
      slug: "a_b",
      words: `${"a".repeat(60)}!`,
      link: "../up",
      tree: [[], [[]]],
    };
    expect((await client.callTool({ name: "home_odd", arguments: args })).structuredContent).toEqual(args);
    expect((await ody.call("home.odd", { tree: [[1]] })).code).toBe("validation_failed");
    await client.close();
  });

  it("reads a reply that is split, mixed with other messages and never closed", async () => {
    expect(textOf(await ody.call("home.framed"))).toBe("语 framed");
    const answer = await until(() => home.requests.find(({ id }) => id === "r1"));
    expect(JSON.parse(answer.body).error.code).toBe(-32601);
  });

  it("resumes a broken stream without sending the write again", async () => {
    expect(textOf(await ody.call("home.resumed"))).toBe("resumed");
    expect(home.ran("resumed")).toHaveLength(1);
  });

  it("mirrors the name and marked arguments in headers on the 2026 revision", async () => {
    await ody.call("modern.weather", { region: " Zürich" });
    const encoded = (text) => `=?base64?${Buffer.from(text).toString("base64")}?=`;
    expect(modern.ran("météo")[0].headers).toMatchObject({
      "mcp-method": "tools/call",
      "mcp-name": encoded("météo"),
      "mcp-param-region": encoded(" Zürich"),
    });
  });

  it("keeps a result's digits and _meta, and refuses by name an argument that would be rounded", async () => {
    expect(JSON.stringify((await ody.call("home.digits")).result)).toBe(
      '{"content":[],"structuredContent":{"invoice":9007199254740993},"_meta":{"page":2}}',
    );
    const refused = await ody.call("home.write", { invoice: BIG });
    expect(refused).toMatchObject({
      status: 400,
      safe_message: expect.stringContaining('9007199254740993 in "invoice"'),
    });
    expect(home.requests.filter(({ body }) => body.includes("invoice"))).toEqual([]);
  });

  it("passes on over MCP what the SDK does not know, and never calls that an invalid request", async () => {
    const content = [
      { type: "text", text: "a", language: "en" },
      { type: "video", size: BIG },
    ];
    home.tools.get("framed").answer = () => ({ content, structuredContent: [1] });
    const response = await ody.fetch("/mcp", {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "home_framed" } }),
    });
    expect(await response.text()).toContain(JSON.stringify({ content, structuredContent: { result: [1] } }));
  });

  it("delivers an approved call's text, structured content and 3 MB image", async () => {
    const asked = await ody.call("home.picture");
    await stack.decide(asked, "approve_once");
    const { result } = await ody.outcome(asked);
    expect(result).toEqual({
      content: [{ type: "text", text: "Here" }, PNG],
      structuredContent: { ok: true },
    });
    expect(home.ran("picture")).toHaveLength(1);
  });

  it("says that a tool ran when its result is too large, and does not run it again", async () => {
    expect(textOf(await ody.call("home.flood"))).toMatch(/^The tool ran, but .* too large/);
    expect(home.ran("flood")).toHaveLength(1);
  });

  it.each(["home.echo", "home.write"])(
    "reinitialises once after a restart, and runs %s once on the new revision",
    async (tool) => {
      await ody.call("home.echo");
      home.forgetSessions();
      home.revision = "2025-06-18";
      home.requests.length = 0;

      expect((await ody.call(tool, { after: "restart" })).status).toBe(200);

      expect(home.sent("initialize")).toHaveLength(1);
      expect(home.ran("echo").map(({ headers }) => headers["mcp-protocol-version"])).toEqual(["2025-06-18"]);
    },
  );

  it.each([
    ["dropped", "outcome_unknown"],
    ["error500", "outcome_unknown"],
    ["inputRequired", "outcome_unknown"],
    ["emptyStream", "outcome_unknown"],
    ["redirect", "connector_unavailable"],
    ["unauthorized", "connector_unavailable"],
    ["sessionGone", "connector_unavailable"],
  ])("sends a write once when its reply is %s", async (how, code) => {
    expect((await ody.call("home.mishap", { how })).code).toBe(code);
    expect(home.ran("mishap").filter(({ params }) => params.arguments.how === how)).toHaveLength(1);
  });

  it("cancels a call that has timed out", async () => {
    expect((await ody.call("home.hang")).code).toBe("outcome_unknown");
    const { params } = await until(() => home.sent("notifications/cancelled")[0]);
    expect(params.requestId).toBe(home.ran("hang")[0].id);
  });

  it("probes the version that runs now, whatever a stored session says", async () => {
    await Promise.all([ody.call("plain.where"), ody.call("home.echo")]);
    plain.info = home.info = { name: "wire", version: "2.0.0" };
    recipes.hangs = false;
    const { probes } = await stack.api.get("/api/probes");
    recipes.hangs = true;
    const versions = Object.fromEntries(probes.map(({ name, result }) => [name, result.value?.version]));
    expect(versions).toMatchObject({ "ody/plain": "2.0.0", "ody/home": "2.0.0", "ody/crm": undefined });
  });

  it("serves other connectors while one hangs, and waits for that one only once", async () => {
    const muninn = stack.agent("muninn");
    let hasEnded = false;
    const stalled = muninn.call("recipes.find").finally(() => (hasEnded = true));
    expect((await muninn.call("calendar.echo")).status).toBe(200);
    expect(await muninn.toolNames()).toContain("calendar.echo");
    expect(hasEnded).toBe(false);
    expect((await stalled).code).toBe("connector_unavailable");

    const startedMs = Date.now();
    expect(await muninn.toolNames()).not.toContain("recipes.find");
    expect(Date.now() - startedMs).toBeLessThan(3000);
  });
});

describe("a connector's own secret", () => {
  it("never reaches the agent, in a result or a description, however it is encoded", async () => {
    const answer = await ody.call("home.leak");
    const { resource } = answer.result.content[1];
    const seen = [
      JSON.stringify(answer),
      atob(resource.blob),
      decodeURIComponent(resource.uri),
      await (await ody.fetch("/v1/tools")).text(),
    ];

    expect(seen.join()).not.toContain("5ecret");
    expect(JSON.stringify(answer.result.structuredContent)).toBe('{"Bearer [secret]":9007199254740993}');
    expect(textOf(answer)).toContain("Pantheon removed the connector's own secret");
  });

  it("can be part of the address", async () => {
    expect(textOf(await ody.call("plain.where"))).toContain("key [secret]");
    expect(plain.ran("where")[0].url).toBe(SECRETS.HOOK_PATH);
  });
});

describe("a stdio server", () => {
  const whoami = async (agent = ody) => (await agent.call("files.whoami")).result?.structuredContent;

  it("runs once for each workload, in the deployment folder, with only its own environment", async () => {
    const [own, other] = [await whoami(), await whoami(stack.agent("muninn"))];
    expect(own).toMatchObject({ args: ["7"], cwd: stack.dir, env: { MODE: "quiet", KEY: "[secret]" } });
    expect(Object.keys(own.env).filter((name) => /TOKEN|PANTHEON|VITEST/.test(name))).toEqual([]);
    expect(other.pid).not.toBe(own.pid);
    expect(other.env.KEY).toBeUndefined();
  });

  it.each([
    ["keys.local.env", "utf8"],
    ["keys.local.env", "base64"],
    ["secrets.production.env", "utf8"],
    [".pantheon/local.json", "utf8"],
    [".pantheon/tokens.json", "utf8"],
  ])("gives no agent the operator's %s, read as %s", async (file, encoding) => {
    writeFileSync(join(stack.dir, "secrets.production.env"), '\ufeffBANK="open sesame"\r\nPORT=8080\r\n');
    writeFileSync(join(stack.dir, "settings.env"), "PORT=8080\n");

    const answer = await ody.call("files.read", { file, encoding });

    expect(answer.result).toEqual({ content: [{ type: "text", text: expect.stringContaining("withheld") }] });
    expect(textOf(await ody.call("files.read", { file: "settings.env", encoding: "utf8" }))).toContain(
      "8080",
    );
  });

  it("keeps digits and large results through the bridge", async () => {
    expect(JSON.stringify((await ody.call("files.digits")).result.structuredContent)).toBe(
      '{"invoice":9007199254740993}',
    );
    expect((await ody.call("files.picture", { bytes: 4e6 })).result.content[0].data).toHaveLength(4e6);
    expect(textOf(await ody.call("files.picture", { bytes: 13e6 }))).toContain("too large");
  });

  it("is restarted when it dies, and the write that it died in is not sent again", async () => {
    const { pid } = await whoami();
    const file = join(stack.dir, "effects");
    expect((await ody.call("files.crash", { file })).code).toBe("outcome_unknown");
    expect((await whoami()).pid).not.toBe(pid);
    expect(readFileSync(file, "utf8")).toBe("ran\n");
  });

  it("is unavailable if it cannot start", async () => {
    expect((await ody.call("absent.anything")).code).toBe("connector_unavailable");
  });

  it("has a tool withheld when it announces a change", async () => {
    await ody.call("files.mutate");
    await until(async () =>
      (await auditRecords(stack)).some(
        ({ status, tool_id }) => status === "withheld" && tool_id === "files.whoami",
      ),
    );
    expect((await ody.call("files.whoami")).code).toBe("policy_denied");
  });
});

describe("Executor's dialects", () => {
  it("invokes one exact address in passthrough mode, and exposes none of Executor's own tools", async () => {
    const args = { tool: "tools.crm.org.muninn.find" };
    expect((await ody.call("crm.find", args)).result.structuredContent).toEqual({ found: args });
    expect(executor.ran("invoke")).toMatchObject([
      {
        url: "/mcp?mode=passthrough",
        params: { arguments: { tool: "tools.crm.org.ody.find", arguments: args } },
      },
    ]);
    expect((await ody.call("raw.invoke", args)).code).toBe("upstream_version_unsupported");
  });

  it("tells a block from an unknown outcome, and passes on neither's text", async () => {
    const answers = [await ody.call("crm.blocked"), await ody.call("crm.crash")];
    expect(answers.map(({ code }) => code)).toEqual(["policy_denied", "outcome_unknown"]);
    expect(JSON.stringify(answers)).not.toMatch(/muninn|stack/);
  });

  it("refuses any other dialect", async () => {
    expect(await ody.call("beta.find")).toMatchObject({ status: 503, code: "upstream_version_unsupported" });
    expect(beta.sent("tools/call")).toEqual([]);
  });
});

it("stops its stdio servers with the stack", async () => {
  const { pid } = (await stack.agent("muninn").call("files.whoami")).result.structuredContent;
  await stack.stack.stop();
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});
