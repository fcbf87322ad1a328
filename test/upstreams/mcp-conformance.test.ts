import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { LoopbackServer } from "../../cli/gates/loopback.ts";
import { installDependencies } from "../../cli/launch/prepare.mjs";
import { WireServer } from "../stand-ins/mcp-server.ts";
import { tempFolder } from "../support/cli.ts";
import { freshDeployment } from "../support/deployment.ts";

const PACKAGE = join(import.meta.dirname, "mcp");
const SUITE = join(PACKAGE, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const [OLD, NEW] = ["2025-11-25", "2026-07-28"];

/** Checks for what Heimdall does not offer: prompts, resources, and tools that need the client's model. */
const NOT_FOR_A_GATEWAY = [
  "sep-2549-prompts-list-caching-hints",
  "sep-2549-resources-list-caching-hints",
  "sep-2549-resources-templates-list-caching-hints",
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
];

const text = { type: "text", text: "This is a simple text response for testing." };
const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const resource = {
  type: "resource",
  resource: { uri: "test://embedded", mimeType: "text/plain", text: "Embedded." },
};
const RESULTS = {
  test_simple_text: { content: [text] },
  test_image_content: { content: [image] },
  test_audio_content: { content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }] },
  test_embedded_resource: { content: [resource] },
  test_multiple_content_types: { content: [text, image, resource] },
  test_error_handling: { content: [text], isError: true },
  test_logging_tool: { content: [text] },
  test_streaming_elicitation: { content: [text] },
};
const string = { type: "string" };
const MODERN_SCHEMA = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { $anchor: "addressDef", type: "object", properties: { street: string, city: string } } },
  properties: {
    name: string,
    address: { $ref: "#/$defs/address" },
    contactMethod: { enum: ["phone", "email"] },
    phone: string,
    email: string,
  },
  allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
  if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
  // biome-ignore lint/suspicious/noThenProperty: it is a JSON Schema keyword.
  then: { required: ["phone"] },
  else: { required: ["email"] },
  additionalProperties: false,
};

const fixtures = new WireServer();
let stack, door;

beforeAll(async () => {
  installDependencies(PACKAGE);
  for (const [name, result] of Object.entries(RESULTS)) fixtures.tool(name, { answer: () => result });
  await fixtures.tool("json_schema_2020_12_tool", { inputSchema: MODERN_SCHEMA }).start();
  const tools = Object.fromEntries(
    [...fixtures.tools.keys()].map((name) => [name, { connector: "fixtures", risk: "read" }]),
  );
  stack = await freshDeployment({
    workloads: { ody: { connectors: { fixtures: { type: "mcp", url: fixtures.url } }, tools } },
  });

  // The suite cannot send a credential, so this adds one, and changes nothing else.
  const { url, token } = stack.stack.local.workloads.ody;
  door = await new LoopbackServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    const onward = forward(url + request.url, { method: request.method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  }).start();
});

afterAll(() => Promise.all([stack?.dispose(), fixtures.stop(), door?.stop()]));

/** Runs one scenario, and gives the checks that failed. A scenario in which nothing passed has failed too. */
async function failuresOf(scenario, revision, ...how) {
  const folder = tempFolder();
  const args = [SUITE, ...how, "--scenario", scenario, "--spec-version", revision, "--output-dir", folder];
  await once(execFile(process.execPath, args), "close");
  const [file] = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith("checks.json"));
  const checks = JSON.parse(readFileSync(join(folder, file), "utf8"));
  expect(checks.filter(({ status }) => status === "SUCCESS")).not.toEqual([]);
  return checks
    .filter(({ id, status }) => status === "FAILURE" && !NOT_FOR_A_GATEWAY.includes(id))
    .map(({ id, errorMessage }) => `${id}: ${errorMessage}`);
}

const inBoth = (...scenarios) =>
  scenarios.flatMap((scenario) => [OLD, NEW].map((revision) => [scenario, revision]));
const calls = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error"].map(
  (kind) => `tools-call-${kind}`,
);

it.each([
  ["server-initialize", OLD],
  ["ping", OLD],
  ["server-stateless", NEW],
  ["http-header-validation", NEW],
  ["caching", NEW],
  ["server-sse-multiple-streams", NEW],
  ...inBoth("tools-list", ...calls, "json-schema-2020-12", "dns-rebinding-protection"),
])("as a server, passes %s (%s)", async (scenario, revision) => {
  expect(await failuresOf(scenario, revision, "server", "--url", `${door.origin}/mcp`)).toEqual([]);
});

it.each([
  ["initialize", OLD],
  ["sse-retry", OLD],
  ...inBoth("tools_call"),
  ...[
    "request-metadata",
    "http-standard-headers",
    "http-custom-headers",
    "http-invalid-tool-headers",
    "json-schema-ref-no-deref",
  ].map((scenario) => [scenario, NEW]),
])("as a client, passes %s (%s)", async (scenario, revision) => {
  expect(
    await failuresOf(
      scenario,
      revision,
      "client",
      "--command",
      `${process.execPath} ${join(PACKAGE, "client.ts")}`,
    ),
  ).toEqual([]);
});
