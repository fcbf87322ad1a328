import { join } from "node:path";
import { deliverEmail, sentMail } from "../../cli/channels/local-mail.ts";
import { composeEmail, MailDomain } from "../../cli/channels/mail-domain.ts";
import { serveOnLoopback } from "../../cli/gates/loopback.ts";
import { PageServer } from "../../cli/gates/page-server.ts";
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { Loki } from "../stand-ins/loki.ts";
import { OWNER_UUID } from "../stand-ins/signal.ts";
import { BROKER_TOOLS, BrokerWorld, startMaintenance, update } from "./broker.ts";
import { approvedCall, contentOf } from "./calls.ts";
import { household } from "./channels.ts";
import { until } from "./deployment.ts";
import { ALL_MIMIR_TOOLS, DEFAULTS, draftOf, hitsFor, writeNotes } from "./knowledge.ts";
import { CAPTURE_TOOLS } from "./monitors.ts";

/** A stored state must not age out of the tests that open it. */
const FOR_EVER = Object.fromEntries(
  ["records", "requests", "arguments", "results", "transcripts", "captures"].map((kind) => [kind, "36500d"]),
);

/** Every text, credential and address in the house has one of these in it. */
export const MARKER = "mrkr7q";
export const marked = (where) => `${MARKER}-${where}-0123456789`;

/** A deployment with every capability configured and on, and a stand-in for each upstream. */
export async function wholeHouse() {
  const domain = new MailDomain("example.com", "ed25519");
  const [site, world, loki, dns] = await Promise.all([
    new PageServer().start(),
    new BrokerWorld().start(),
    new Loki("1", marked("loki")).start(),
    serveOnLoopback((request) => domain.lookUp(request)),
  ]);
  const home = await household();
  const { stack, manifest, hermes } = home;
  const { ody, muninn } = manifest.workloads;
  const transcriptTools = { "transcripts.lease": {}, "transcripts.read": {}, "transcripts.commit": {} };
  for (const workload of [ody, muninn]) workload.classifications = ["general", "private"];
  Object.assign(ody.connectors.mail, {
    url: `${home.mail.url}?key=${marked("url")}`,
    headers: { "x-key": "EXTRA" },
  });
  ody.connectors.gone = { type: "mcp", url: site.url(`/gone?key=${marked("url")}`) };
  Object.assign(ody.tools, ALL_MIMIR_TOOLS, BROKER_TOOLS, {
    "mail.strict": { connector: "mail", name: "write", risk: "low", decision: "allow" },
    "mail.faulty": { connector: "mail", name: "faulty", risk: "read" },
    "gone.read": { connector: "gone", name: "echo", risk: "read" },
  });
  Object.assign(muninn.tools, CAPTURE_TOOLS, transcriptTools, { "mimir.draft": { decision: "allow" } });
  Object.assign(manifest, world.manifest(), {
    retention: FOR_EVER,
    audit: { grafana: { url: loki.url, user: 1, secret: "LOKI" } },
    email: { address: "ody@pantheon.example", resolver: `${dns.origin}/dns-query` },
    knowledge: { pages: { type: "embedded" } },
    transcripts: { sources: ["signal"] },
    monitors: {
      pool: { source: site.url(`/pool?key=${marked("url")}`), enabled: true },
      moved: { source: site.url("/moved"), enabled: true },
    },
    capture_webhook: { url: site.url(`/hook/${marked("url")}`), secret: "EXTRA" },
  });
  home.mail.tools.set("faulty", {
    inputSchema: { type: "object" },
    answer: () => Promise.reject(new Error(marked("upstream-error"))),
  });
  site.pages.set(`/pool?key=${marked("url")}`, `<p>The pool opens at seven. ${marked("page")}</p>`);
  site.pages.set("/moved", (response) =>
    response.writeHead(302, { location: `gopher://${marked("redirect")}/` }).end(),
  );
  site.pages.set(`/gone?key=${marked("url")}`, (response) => response.writeHead(500).end(marked("body")));
  hermes.sessions.clock = () => Date.now() / 1000 - 3600;

  const added = { ...world.secrets, LOKI: marked("loki"), EXTRA: marked("header") };
  const { secret } = stack.stack.plan.deployment;
  const start = () =>
    stack.start({
      manifest,
      otherSecrets: (name) => added[name] ?? secret(name),
      allowedSources: [site.host],
    });
  async function stop() {
    await Promise.all([home.stop(), world.stop(), site.stop(), loki.stop(), dns.stop()]);
  }
  return { ...home, site, world, loki, domain, start, stop };
}

async function useTools({ stack, signal, ody, approvalOf }) {
  const fields = { purpose: marked("purpose") };
  const byPhone = await ody.call("mail.send", { to: `${marked("argument")}@example.com` }, fields);
  await signal.say(`/approve ${(await approvalOf(byPhone)).short_id}`);
  const denied = await ody.call("mail.send", { [marked("key")]: true }, fields);
  await stack.decide(denied, "deny");
  await contentOf(ody, "owner.notify", { text: marked("notice") });
  await ody.call("mail.strict", { text: marked("result") }, { request_id: "written" });
  await ody.call("mail.send", { text: marked("left-open") }, { request_id: "left-open" });
  return (await ody.outcome(byPhone)).state;
}

async function useKnowledge({ stack, ody }) {
  const { affine_page_id: page_id } = await until(
    async () => (await hitsFor(ody, `boiler ${marked("query")}`))[0],
  );
  const { revision } = await contentOf(ody, "mimir.read", { page_id });
  await contentOf(ody, "mimir.draft", draftOf(marked("title")));
  const markdown = `The boiler is serviced in October. ${marked("edit")}`;
  return (await approvedCall(stack, ody, "mimir.update", { page_id, expected_revision: revision, markdown }))
    .state;
}

async function useChannels({ stack, signal, hermes, channels, domain }) {
  await signal.say(marked("signal"));
  await signal.say(`/approve ${marked("command")}`);
  await signal.say(marked("stranger"), {
    envelope: { sourceUuid: crypto.randomUUID(), sourceName: marked("name") },
  });
  const post = async (path, key, fields) => {
    const headers = {
      authorization: `Bearer ${key}`,
      "content-type": "application/json",
      "idempotency-key": marked(path),
    };
    const body = JSON.stringify({ model: "ody", ...fields });
    await (await fetch(`${channels.url}/v1/${path}`, { method: "POST", headers, body })).text();
  };
  await post("chat/completions", channels.chat_key, {
    messages: [{ role: "user", content: marked("chat") }],
  });
  await post("responses", channels.affine_key, { input: marked("affine") });
  const headers = {
    From: "ada@example.com",
    To: "ody@pantheon.example",
    Subject: marked("subject"),
    "Message-ID": `<${marked("id")}@example.com>`,
  };
  await deliverEmail(stack.stack, headers.To, await domain.sign(composeEmail(headers, marked("email"))));
  await signal.message(`You said: ${marked("signal")}`);
  await until(() => sentMail(stack.dir).length > 0);
  return hermes.turnsWith(MARKER).length;
}

/** It commits the first window, and stops between the second one's draft and its commit. */
async function useTranscripts({ stack, hermes: { sessions } }) {
  for (const id of [marked("first"), marked("second")]) {
    sessions.create(id, { source: "signal", user_id: OWNER_UUID, title: marked("title") });
    for (const role of ["user", "assistant"]) sessions.append(id, { role, content: `I like ${MARKER} tea.` });
  }
  for (const _ of [1, 2]) await stack.api.post("/api/transcripts/export");
  const muninn = new ScriptedMuninn(stack.agent("muninn"));
  const first = await muninn.lease();
  await muninn.read(first);
  await muninn.commit(first, await muninn.draft(first));
  await muninn.draft(await muninn.lease());
}

/** It leaves a maintenance session active. */
async function useBroker({ stack, world, ody }) {
  world.release("1.5.0", {}, { body: marked("release-notes") });
  const { state } = await update(stack, ody);
  const session = await startMaintenance(stack, ody, { purpose: marked("purpose") });
  await session.commit({ [`config/${marked("path")}.yaml`]: marked("file") });
  await session.commit({ [`outside/${marked("path")}`]: "" });
  return { update: state, session: session.id };
}

/** Starts the house with a note, uses every capability, and says what came of each. */
export async function liveIn(house) {
  const { stack, manifest } = house;
  writeNotes(join(stack.dir, "notes"), {
    [`${marked("note")}.md`]: `The boiler is serviced in May. ${marked("text")}`,
  });
  Object.assign(manifest.knowledge.pages, { import: "notes", defaults: DEFAULTS });
  await house.start();
  const run = async (monitor_id) => (await stack.agent("muninn").call("captures.run", { monitor_id })).result;
  await run("moved");
  await useTranscripts(house);
  return {
    approved: await useTools(house),
    edited: await useKnowledge(house),
    turns: await useChannels(house),
    captured: (await run("pool")).structuredContent.changed,
    ...(await useBroker(house)),
  };
}
