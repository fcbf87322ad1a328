import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { ScriptedMuninn } from "../../../cli/transcripts/muninn.ts";
import { HermesStandIn } from "../../stand-ins/hermes.ts";
import { draftOf } from "../../support/knowledge.ts";
import { finalAnswer, insist } from "../insist.ts";

const OWNER = "11111111-2222-4333-8444-555555555555";
const SESSIONS = ["one", "two", "three"];

/** Conversations grow, are exported, and become drafts through leases that crashes abandon. */
export async function transcripts() {
  const hermes = await new HermesStandIn().start();
  const { sessions } = hermes;
  sessions.clock = () => Date.now() / 1000 - 3600;
  for (const id of SESSIONS) sessions.create(`session-${id}`, { source: "signal", user_id: OWNER });
  const said = [];
  const windows = new Map();

  /** Says whether anything was waiting. */
  async function reviewOne(stack) {
    const agent = stack.agent("muninn");
    const muninn = new ScriptedMuninn(agent);
    const leased = await muninn.lease();
    if (!leased) return false;
    const { sequence, manifest_hash } = leased.manifest;
    windows.set(sequence, await muninn.read(leased));
    const draft = {
      ...draftOf(`window ${sequence}`),
      provenance: { source_type: "conversation", source_id: manifest_hash },
    };
    const { result } = await finalAnswer(agent, "mimir.draft", draft, manifest_hash);
    await muninn.commit(leased, result.structuredContent.change_id);
    return true;
  }

  const pass = (stack) => insist("an exporter pass", () => stack.api.post("/api/transcripts/export"));

  return {
    secrets: hermes.secrets,
    manifest: {
      ...hermes.manifest(),
      owner: { id: "ada", signal: OWNER },
      transcripts: { sources: ["signal"], lease: "5s" },
    },
    workloads: {
      muninn: {
        classifications: ["general", "private"],
        tools: {
          "transcripts.lease": {},
          "transcripts.read": {},
          "transcripts.commit": {},
          "mimir.draft": { decision: "allow" },
        },
      },
    },
    upstream: hermes,

    async step(stack) {
      const [session, content] = [
        `session-${SESSIONS[said.length % SESSIONS.length]}`,
        `question ${said.length}`,
      ];
      said.push(content);
      sessions.append(session, { role: "user", content });
      sessions.append(session, { role: "assistant", content: "An answer." });
      await pass(stack);
      await pass(stack);
      for (let more = true; more; ) more = await reviewOne(stack).catch(() => false);
      await sleep(500);
    },

    async verify(stack) {
      await pass(stack);
      await pass(stack);
      await insist("the transcript backlog", async () => !(await reviewOne(stack)));
      const exported = [...windows.values()]
        .flatMap(({ messages }) => messages.map(({ text }) => text))
        .filter((text) => text.startsWith("question"));
      assert.deepEqual(exported.toSorted(), said.toSorted(), "each turn is in exactly one window");
      const { drafts } = await stack.api.get("/api/drafts");
      for (let sequence = 1; sequence <= windows.size; sequence++) {
        assert.equal(
          drafts.filter(({ title }) => title === `window ${sequence}`).length,
          1,
          `drafts of window ${sequence}`,
        );
      }
      return `${said.length} turns in ${windows.size} windows`;
    },
  };
}
