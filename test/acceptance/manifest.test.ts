import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseManifest } from "../../cli/deployment/manifest-file.ts";
import { PACKAGE_ROOT } from "../../cli/package.ts";
import { deploymentFolder, pantheon } from "../support/cli.ts";

const GOOD = `schema: pantheon.deployment.v1
owner: { id: ada }
workloads:
  ody:
    connectors:
      home: { type: mcp, url: "http://127.0.0.1:9000/mcp", secret: HOME_TOKEN }
    tools:
      mail.send:
        connector: home
        risk: high
`;

const parse = (text, environment = "local") => parseManifest(text, "pantheon.yaml", environment).manifest;

describe("a mistake gets its file, line, key and a suggestion", () => {
  it.each([
    [
      GOOD.replace("risk:", "rsik:"),
      'pantheon.yaml:10: workloads.ody.tools.mail.send.rsik: unknown key. Did you mean "risk"?',
    ],
    [GOOD.replace("high", "hihg"), /:10: .*risk: "hihg" is not allowed here\. Did you mean "high"/],
    [GOOD.replace("connector: home", "connector: hmoe"), /:9: .*no connector "hmoe"\. Did you mean "home"/],
    [`${GOOD}        decision: allow\n`, /:11: .*high-risk tool cannot be `allow`/],
    [`${GOOD}        approval_expires: 60\n`, /:11: .*duration like/],
    [`${GOOD}      mimir.serach: {}\n`, /:11: .*Did you mean "mimir.search"/],
    [`${GOOD}      mail_send: { connector: home }\n`, /:11: .*both "mail_send"/],
    [`${GOOD}      ${"x".repeat(70)}: { connector: home }\n`, /:11: .*up to 48/],
    [`${GOOD}      mail.send: {}\n`, /:11: this is not valid YAML/],
    [`${GOOD}components: { hermes: 0.20 }\n`, /:11: components.hermes: put this value in quotes/],
    [`${GOOD}contracts: { aproval: v1 }\n`, /:11: .*Did you mean "approval"/],
    [GOOD.replace("owner: { id: ada }\n", ""), /:1: owner: this key is required/],
    [GOOD.replace("HOME_TOKEN", "sk-live-123"), /:6: .*secret: give the name of a secret/],
    [
      `${GOOD}  muninn:\n    connectors:\n      other: { type: mcp, url: "http://127.0.0.1:9001/mcp", secret: HOME_TOKEN }\n`,
      /:13: .*ody already uses the secret HOME_TOKEN/,
    ],
  ])("%#", (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  it("in an environment's override too", () => {
    const text = `${GOOD}environments:\n  production:\n    workloads: { ody: { rate_limit: lots } }\n`;
    expect(() => parse(text, "production")).toThrow(/:13: workloads.ody.rate_limit: write a rate/);
  });

  it("and nothing starts", async () => {
    const dir = deploymentFolder({ workloads: { ody: { tool: {} } } });
    expect(await pantheon(dir, "dev")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/pantheon.yaml:\d+: .*"tools"/),
    });
    expect(existsSync(join(dir, ".pantheon/local.json"))).toBe(false);
  });
});

it("reads the same with CRLF, blank lines and other letter case", () => {
  expect(
    parse(`\n\n${GOOD.replace("high", "High").replace("type: mcp", "type: MCP")}`.replaceAll("\n", "\r\n")),
  ).toEqual(parse(GOOD));
});

it("lets an environment override one key of an upstream", () => {
  const text = `${GOOD}environments:\n  production:\n    workloads: { ody: { connectors: { home: { url: "https://home.example.com/mcp" } } } }\n`;
  expect(parse(text, "production").workloads.ody.connectors.home).toMatchObject({
    url: "https://home.example.com/mcp",
    secret: "HOME_TOKEN",
  });
  expect(parse(text).workloads.ody.connectors.home.url).toContain("127.0.0.1");
});

it("names a missing secret before anything starts", async () => {
  const dir = deploymentFolder({
    workloads: {
      ody: {
        connectors: { home: { type: "mcp", url: "http://127.0.0.1:9/mcp", secret: "NOT_SET_ANYWHERE" } },
      },
    },
  });
  expect(await pantheon(dir, "dev")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/NOT_SET_ANYWHERE.*secrets\.local\.env/),
  });
});

it("publishes today's schema for editors", async () => {
  const published = JSON.parse(readFileSync(join(PACKAGE_ROOT, "docs/pantheon.schema.json"), "utf8"));
  expect(published, "Run: npm run schema").toEqual((await pantheon(".", "schema", "--json")).json);
});
