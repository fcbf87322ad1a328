import { strict as assert } from "node:assert";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ChainVerifier } from "../../shared/audit/chain.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import type { ErrorBody } from "../../shared/errors/error.ts";
import type { Command } from "../command.ts";
import { loadDeployment } from "../deployment/deployment.ts";
import { writeStarter } from "../deployment/starter.ts";
import type { Outcome } from "../operator/agent.ts";
import { VERSION } from "../package.ts";
import { Throwaway } from "../stack/throwaway.ts";
import { indent } from "../terminal.ts";

const QUESTION = "When is the boiler serviced?";
const DRAFT = {
  title: "Book the boiler service",
  markdown: "Call the engineer in September, before the heating goes on.",
  type: "Procedure",
  provenance: { source_type: "conversation", source_id: "demo" },
};

/** Signs in with a one-time link and presses Approve, as a browser does. */
async function approveInConsole({ api }: Throwaway, approvalId: string): Promise<number> {
  const link = await api.post<{ url: string }>("/api/login-link");
  const [cookie = ""] =
    (await fetch(link.url, { redirect: "manual" })).headers.get("set-cookie")?.split(";") ?? [];
  const form = {
    method: "POST",
    headers: { cookie, origin: api.url },
    body: new URLSearchParams({ decision: "approve_once" }),
  };
  return (await fetch(`${api.url}/approvals/${approvalId}/decision`, { ...form, redirect: "manual" })).status;
}

async function mainJob(
  stack: Throwaway,
  client: Client,
  show: (step: string, detail: string) => void,
): Promise<void> {
  const call = async <Content>(name: string, args: object): Promise<Content> =>
    (await client.callTool({ name, arguments: { ...args } })).structuredContent as Content;

  show(
    "Ody connects over MCP and lists its tools",
    (await client.listTools()).tools.map(({ name }) => name).join(", "),
  );

  const [hit] = (await call<{ results: { affine_page_id: string }[] }>("mimir_search", { query: QUESTION }))
    .results;
  assert(hit, "The search found nothing.");
  const page = await call<{ title: string; classification: string }>("mimir_read", {
    page_id: hit.affine_page_id,
  });
  show(`Ody searches for "${QUESTION}" and reads the best hit`, `${page.title} (${page.classification})`);

  const { approval, code } = await call<ErrorBody>("mimir_draft", DRAFT);
  assert(approval, "The draft did not ask for approval.");
  show("Ody asks to write a draft, and nothing runs", code);

  const [shown] = await stack.api.approvals();
  assert.equal(await approveInConsole(stack, approval.approval_id), 303);
  show("The owner reads it in the console and approves", shown?.semantic_summary ?? "");

  const { state, result } = await call<Outcome>("approval_status", {
    approval_id: approval.approval_id,
    wait_seconds: 20,
  });
  assert.equal(state, "succeeded");
  show("Ody collects the result", `${state}: ${JSON.stringify(result?.structuredContent)}`);

  const second = await approveInConsole(stack, approval.approval_id);
  const { records } = await stack.api.get<{ records: AuditRecord[] }>(
    `/api/audit/trace/${approval.approval_id}`,
  );
  const dispatches = records.filter(({ event_type }) => event_type === "tool.dispatched").length;
  assert.equal(dispatches, 1);
  show(
    `A second approval is refused (${second}), and the record shows one dispatch`,
    records.map(({ event_type }) => event_type).join(" → "),
  );

  const verifier = new ChainVerifier({});
  for (const line of (await (await stack.api.request("/api/audit/export")).text())
    .split("\n")
    .filter(Boolean)) {
    assert.equal(verifier.add(line), undefined);
  }
  show("The audit chain verifies", `${verifier.records} records`);
}

export default {
  usage: "",
  summary: "Show the main job on a throwaway stack",
  async run({ json, print }) {
    const stack = new Throwaway();
    const client = new Client({ name: "pantheon-demo", version: VERSION });
    const steps: { step: string; detail: string }[] = [];
    try {
      writeStarter(stack.dir);
      await stack.start({ manifest: loadDeployment(stack.dir, "local").input });
      const ody = stack.agent("ody");
      await client.connect(
        new StreamableHTTPClientTransport(new URL("/mcp", ody.credential.url), { fetch: ody.fetch }),
      );
      await mainJob(stack, client, (step, detail) => {
        steps.push({ step, detail });
        if (!json) console.log(`${steps.length}. ${step}\n${indent(` ${detail.replaceAll("\n", "\n ")}`)}`);
      });
      print({ steps }, "\nThat is the main job. `pantheon dev` runs it for your own agents.");
    } finally {
      await client.close();
      await stack.dispose();
    }
  },
} satisfies Command;
