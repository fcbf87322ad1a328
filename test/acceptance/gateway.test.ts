import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Canary } from "../../cli/gates/canary.ts";
import { MAX_REQUEST_BYTES } from "../../shared/calls/request.ts";
import { ErrorBody } from "../../shared/errors/error.ts";
import { auditRecords, freshDeployment, mcpClient } from "../support/deployment.ts";

const TOKEN = "secret-of-the-home-connector";

let stack, home, ody;

beforeAll(async () => {
  home = await new Canary({ [TOKEN]: "ody" }).start();
  home.tools.set("free", { ...home.tools.get("echo"), inputSchema: { type: "object" } });
  const tools = {
    "home.echo": { connector: "home", name: "echo", risk: "read" },
    "home.free": { connector: "home", name: "free", risk: "read" },
    "mail.send": { connector: "home", name: "write" },
    "mail.purge": { connector: "home", name: "write", decision: "deny" },
  };
  const connectors = { home: { type: "mcp", url: home.url, secret: "HOME_TOKEN" } };
  stack = await freshDeployment(
    { workloads: { ody: { connectors, tools }, huginn: { rate_limit: "3/h" } } },
    { secrets: { HOME_TOKEN: TOKEN } },
  );
  ody = stack.agent("ody");
});

afterAll(() => Promise.all([stack.dispose(), home.stop()]));

const post = (path, body, headers) =>
  ody.fetch(path, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...headers,
    },
    body,
  });
const rawCall = (args) =>
  post(
    "/v1/calls",
    `{"schema":"pantheon.tool-request.v1","request_id":"${crypto.randomUUID()}","task_id":"t","purpose":"p","tool":"home.free","arguments":${args}}`,
  );

describe.each([{ modern: false }, { modern: true }])("/mcp with modern: $modern", (options) => {
  it("lists portable names, and takes the dotted ones too", async () => {
    const client = await mcpClient(ody, options);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["home_echo", "mail_send", "approval_status"]),
    );
    for (const name of ["home_echo", "home.echo"]) {
      expect((await client.callTool({ name, arguments: { text: name } })).structuredContent).toEqual({
        text: name,
      });
    }
  });

  it.each([
    ["mail_send", { text: "ask" }, "approval_required"],
    ["mail_purge", { text: "deny" }, "policy_denied"],
    ["write", { text: "unlisted" }, "policy_denied"],
    ["home_echo", { text: 7 }, "validation_failed"],
  ])("answers %s with an ordinary result that says nothing ran", async (name, args, code) => {
    const result = await (await mcpClient(ody, options)).callTool({ name, arguments: args });
    expect(result.isError).toBeFalsy();
    expect(ErrorBody.parse(result.structuredContent).code).toBe(code);
    expect(home.callsWith(args.text)).toEqual([]);
  });

  it("takes task_id from _meta", async () => {
    await (await mcpClient(ody, options)).callTool({
      name: "home_echo",
      arguments: { text: "x" },
      _meta: { task_id: `task-${options.modern}` },
    });
    expect(
      (await auditRecords(stack)).filter(({ task_id }) => task_id === `task-${options.modern}`),
    ).toHaveLength(2);
  });
});

describe("identity", () => {
  it.each(["/mcp", "/v1/calls"])(
    "fails closed on %s for no token, a made-up one and another workload's",
    async (path) => {
      for (const token of [
        "",
        `${ody.credential.key_id}.${"0".repeat(64)}`,
        stack.agent("huginn").credential.key,
        stack.stack.local.console.token,
      ]) {
        const response = await fetch(ody.credential.url + path, {
          method: "POST",
          headers: { authorization: `Bearer ${token}` },
          body: "{}",
        });
        expect([response.status, (await response.json()).code]).toEqual([401, "authentication_failed"]);
      }
    },
  );

  it("refuses a caller or connector field, and records who really asked", async () => {
    const overHttp = await ody.call("home.echo", { text: "claim" }, { caller: { workload: "huginn" } });
    const params = { name: "home_echo", arguments: { text: "claim" }, connector: "huginn/home" };
    const overMcp = await post(
      "/mcp",
      JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    );

    expect(overHttp).toMatchObject({ status: 400, safe_message: expect.stringContaining("caller") });
    expect(await overMcp.text()).toContain("validation_failed");
    expect(home.callsWith("claim")).toEqual([]);
    expect(
      (await auditRecords(stack)).find(({ event_id }) => event_id === overHttp.detail_reference),
    ).toMatchObject({ event_type: "tool.refused", workload_id: "ody" });
  });

  it("refuses a web page, even with the token", async () => {
    expect((await post("/mcp", "{}", { origin: "https://evil.example" })).status).toBe(403);
  });

  it("counts refusals for rate, and logs them as one record", async () => {
    const statuses = [];
    for (let call = 0; call < 10; call++) statuses.push((await stack.agent("huginn").call("nothing")).status);

    expect(statuses).toEqual([403, 403, 403, ...Array(7).fill(429)]);
    const counts = (await auditRecords(stack))
      .filter(({ event_type }) => event_type === "tool.rate_limited")
      .map(({ count }) => count);
    expect(counts.reduce((sum, count) => sum + count)).toBe(7);
    expect(counts.length).toBeLessThan(3);
  });
});

describe("what an agent sends", () => {
  it.each([
    ['{"invoice":9007199254740993}', /9007199254740993 in "invoice"/],
    ['{"a":"\\ud800"}', /surrogate/],
    [`{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, /nested more than 64/],
    ["{", /not JSON/],
  ])("is refused by name where it would be altered (%#)", async (args, message) => {
    const before = home.received.length;
    const response = await rawCall(args);
    expect([response.status, (await response.json()).safe_message]).toEqual([
      400,
      expect.stringMatching(message),
    ]);
    expect(home.received).toHaveLength(before);
  });

  it("arrives whole up to the size limit, and is refused beyond it", async () => {
    const text = "語".repeat(1_000_000);
    expect((await ody.call("home.echo", { text })).result.structuredContent.text === text).toBe(true);
    expect((await rawCall(`{"a":"${"x".repeat(MAX_REQUEST_BYTES)}"}`)).status).toBe(413);
  });

  it("stays out of the audit, and the upstream's address and secret stay out of errors", async () => {
    await ody.call("marker-in-a-tool-name", { text: "marker-in-an-argument" });
    await ody.call("home.echo", { text: "marker-in-a-result" }, { purpose: "marker-in-a-purpose" });
    await home.stop();
    const failed = await ody.call("home.echo", { text: "down" });
    await home.start();

    expect(failed).toMatchObject({ status: 503, code: "connector_unavailable" });
    const seen = JSON.stringify([failed, await auditRecords(stack)]);
    for (const hidden of ["marker-", TOKEN, "127.0.0.1", '"ada"']) expect(seen).not.toContain(hidden);
  });
});

it("lets nobody in when the Worker's own secret is missing", async () => {
  const { plan } = stack.stack;
  await stack.stack.stop();
  plan.heimdall("ody").secrets.set("PANTHEON_WORKLOAD_KEY", "");
  await stack.stack.start();

  expect((await ody.fetch("/v1/tools")).status).toBe(401);
  expect((await stack.agent("huginn").fetch("/v1/tools")).status).toBe(200);
});
