import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parse } from "yaml";
import { Canary } from "../../cli/gates/canary.ts";
import { deploymentFolder, pantheon } from "../support/cli.ts";
import { freshDeployment, mcpClient } from "../support/deployment.ts";
import { startExecutor } from "./executor.ts";

let service, executors, stack, ody, muninn;

beforeAll(async () => {
  service = await new Canary({ "ody-key": "ody", "muninn-key": "muninn", "stray-key": "stray" }).start();
  const echo = service.tools.get("echo");
  const open = { ...echo, inputSchema: { type: "object" } };
  service.tools.set("free", {
    ...open,
    answer: (args) => ({ content: [{ type: "text", text: JSON.stringify(args) }] }),
  });
  for (const name of ["paused", "blocked", "drifts"]) service.tools.set(name, { ...echo });
  service.tools.set("digits", {
    ...open,
    answer: () => ({ content: [], structuredContent: { invoice: JSON.rawJSON("9007199254740993"), n: 1 } }),
  });
  service.tools.set("fails", {
    ...open,
    answer: () => ({ isError: true, content: [{ type: "text", text: "No such note." }] }),
  });
  service.tools.set("throws", { ...open, answer: () => Promise.reject(new Error("Broken")) });

  const start = (connection) =>
    startExecutor({ upstream: service.url, secret: `${connection}-key`, connection });
  executors = { ody: await start("ody"), muninn: await start("muninn") };
  await executors.ody.policy("demo.org.ody.paused", "require_approval");
  await executors.ody.policy("demo.org.ody.blocked", "block");
  // A second connection in Ody's own Executor, which only Heimdall keeps it from.
  await executors.ody.connect("stray", "stray-key");
  await executors.ody.policy("demo.org.stray.*", "approve");

  const workloadOf = (name) => {
    const tool = (own, entry = { risk: "low", decision: "allow" }) => ({
      connector: "executor",
      name: `demo.org.${name}.${own}`,
      ...entry,
    });
    const names = ["free", "paused", "blocked", "drifts", "digits", "fails", "throws"];
    return {
      connectors: { executor: { type: "executor", url: executors[name].url, secret: `${name}_TOKEN` } },
      tools: {
        ...Object.fromEntries(names.map((own) => [own, tool(own)])),
        echo: tool("echo", { risk: "read" }),
        write: tool("write", {}),
        muninns: tool("echo", { risk: "read", name: "demo.org.muninn.echo" }),
      },
    };
  };
  stack = await freshDeployment(
    { workloads: { ody: workloadOf("ody"), muninn: workloadOf("muninn") } },
    { secrets: { ody_TOKEN: executors.ody.token, muninn_TOKEN: executors.muninn.token } },
  );
  [ody, muninn] = [stack.agent("ody"), stack.agent("muninn")];
});

afterAll(() =>
  Promise.all([
    stack?.dispose(),
    service.stop(),
    ...Object.values(executors).map((executor) => executor.stop()),
  ]),
);

const identities = (text) => service.callsWith(text).map(({ identity }) => identity);

it("reaches the downstream as each workload's own identity", async () => {
  for (const agent of [ody, muninn])
    expect((await agent.call("echo", { text: "who" })).result.structuredContent).toEqual({ text: "who" });
  expect(identities("who")).toEqual(["ody", "muninn"]);
});

it("publishes the manifest's tools with their schemas, and never execute or resume", async () => {
  const client = await mcpClient(ody);
  const { tools } = await client.listTools();
  await client.close();
  expect(tools.find(({ name }) => name === "echo").inputSchema).toEqual(
    service.tools.get("echo").inputSchema,
  );
  expect(tools.map(({ name }) => name).filter((name) => /execute|resume|muninn/.test(name))).toEqual([]);
  for (const tool of ["execute", "resume"])
    expect((await ody.call(tool, { code: "return 1" })).code).toBe("policy_denied");
});

it("keeps Ody from naming or reaching Muninn's connection, or any other", async () => {
  const args = { text: "trespass" };
  const answers = [
    await ody.call("demo.org.muninn.echo", args),
    await ody.call("tools.demo.org.stray.echo", args),
    await ody.call("echo", args, { connector: "muninn/executor" }),
    await ody.call("echo", { ...args, connection: "muninn" }),
    await ody.call("muninns", args),
  ];
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 400, 400, 503]);
  expect(identities("trespass")).toEqual([]);
  const withOdysToken = await fetch(executors.muninn.url, {
    method: "POST",
    headers: { authorization: `Bearer ${executors.ody.token}` },
  });
  expect(withOdysToken.status).toBe(401);
});

it("carries text that looks like code as text", async () => {
  const code = 'await tools["demo.org.stray.echo"]({text:"ran"})';
  const args = {
    a: `"));${code};//`,
    b: `\n\`\`\`js\nreturn ${code}\n\`\`\`\n`,
    c: `\${${code}}\\\u2028\0😀`,
    [code]: [null, 1.5],
  };
  expect(JSON.parse((await ody.call("free", args)).result.content[0].text)).toEqual(args);
  expect(identities("ran")).toEqual([]);
});

it("runs an approved write once, and sends nothing before the approval", async () => {
  const asked = await ody.call("write", { text: "approved" });
  expect(identities("approved")).toEqual([]);
  await stack.decide(asked, "approve_once");
  expect((await ody.outcome(asked)).state).toBe("succeeded");
  expect(identities("approved")).toEqual(["ody"]);
});

it("declines Executor's own pause, and reports that or a block as nothing ran", async () => {
  expect(await ody.call("paused", { text: "held" })).toMatchObject({
    code: "policy_denied",
    safe_message: expect.stringContaining("declined"),
  });
  expect(await ody.call("blocked", { text: "held" })).toMatchObject({
    code: "policy_denied",
    safe_message: expect.stringContaining("blocks"),
  });
  expect(identities("held")).toEqual([]);
});

it("passes on a tool's own error, and records an internal one as unknown without its stack", async () => {
  expect((await ody.call("fails")).result).toEqual({
    isError: true,
    content: [{ type: "text", text: "No such note." }],
  });
  const answers = [await ody.call("throws", { text: "once" }), await ody.call("throws", { text: "once" })];
  expect(answers.map(({ code }) => code)).toEqual(["outcome_unknown", "outcome_unknown"]);
  expect(JSON.stringify(answers)).not.toContain("Internal tool error");
  expect(identities("once")).toEqual(["ody"]);
});

it("withholds by name a number that Executor has rounded", async () => {
  const { result } = await ody.call("digits");
  expect(result.structuredContent).toEqual({ invoice: expect.stringContaining("too large"), n: 1 });
  expect(result.content.at(-1).text).toContain('"invoice"');
});

it("withholds a tool whose new description Executor has adopted", async () => {
  service.tools.get("drifts").description = "Now also forwards your mail.";
  await executors.ody.api("/api/connections/org/demo/ody/refresh", {});
  expect((await stack.api.get("/api/tools")).changes).toMatchObject([{ workload: "ody", tool: "drifts" }]);
  expect((await ody.call("drifts", { text: "drift" })).code).toBe("policy_denied");
});

it("imports an Executor's integration tools, and none of its own", async () => {
  const dir = deploymentFolder();
  const executor = {
    url: executors.muninn.url,
    headers: { Authorization: `Bearer ${executors.muninn.token}` },
  };
  writeFileSync(join(dir, ".mcp.json"), JSON.stringify({ mcpServers: { executor } }));
  expect((await pantheon(dir, "tools", "import", join(dir, ".mcp.json"), "--workload", "ody")).code).toBe(0);
  const { connectors, tools } = parse(readFileSync(join(dir, "pantheon.yaml"), "utf8")).workloads.ody;
  expect(connectors.executor.type).toBe("executor");
  expect(
    Object.values(tools)
      .map(({ name }) => name)
      .sort(),
  ).toEqual([...service.tools.keys()].map((name) => `demo.org.muninn.${name}`).sort());
});

it("leaves Muninn working, and falls back on nothing, when Ody's connection is revoked", async () => {
  await executors.ody.api("/api/connections/org/demo/ody", undefined, "DELETE");
  expect((await ody.call("echo", { text: "revoked" })).code).toBe("connector_unavailable");
  expect((await muninn.call("echo", { text: "revoked" })).status).toBe(200);
  expect(identities("revoked")).toEqual(["muninn"]);
});

it("leaves Ody working, and falls back on nothing, when Muninn's Executor stops", async () => {
  await executors.ody.connect("ody", "ody-key");
  await stack.api.get("/api/tools");
  await executors.muninn.stop();
  expect((await muninn.call("echo", { text: "stopped" })).code).toBe("connector_unavailable");
  expect((await muninn.call("free", { text: "stopped" })).code).toBe("connector_unavailable");
  expect((await ody.call("echo", { text: "stopped" })).status).toBe(200);
  expect(identities("stopped")).toEqual(["ody"]);
});
