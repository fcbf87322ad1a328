import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { Canary } from "../../../cli/gates/canary.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { decide, ending, finalAnswer, tally } from "../insist.ts";

/** Approved, denied and allowed writes, to a server that is slow, hangs and restarts. */
export async function approvals() {
  const mail = await new Canary({ "the-mail-servers-token": "ody" }).start();
  const write = mail.tools.get("write");
  mail.tools.set("write", {
    ...write,
    answer: (args) => sleep(Math.random() < 0.05 ? 5000 : Math.random() * 150).then(() => write.answer(args)),
  });
  const calls = [];

  return {
    lanes: 4,
    secrets: { MAIL: "the-mail-servers-token" },
    manifest: {},
    workloads: {
      sender: {
        connectors: { mail: { type: "mcp", url: mail.url, secret: "MAIL", timeout: "1s" } },
        tools: {
          ask: { connector: "mail", name: "write" },
          allow: { connector: "mail", name: "write", risk: "low", decision: "allow" },
        },
      },
    },
    upstream: mail,

    async step(stack) {
      const agent = stack.agent("sender");
      const call = {
        text: `mail ${calls.length}`,
        wish: ["allow", "deny", "approve_once", "approve_once"][calls.length % 4],
      };
      calls.push(call);
      const asked = await finalAnswer(agent, call.wish === "allow" ? "allow" : "ask", { text: call.text });
      if (call.wish === "allow") {
        call.state = { 200: "succeeded", 502: "unknown" }[asked.status] ?? asked.safe_message;
      } else {
        await decide(stack, asked, call.wish);
        Object.assign(call, { asked, state: (await ending(agent, asked)).state });
      }
    },

    async verify(stack, records) {
      const dispatched = new Set(
        records
          .filter(({ event_type }) => event_type === "tool.dispatched")
          .map(({ argument_hash }) => argument_hash),
      );
      for (const { text, wish, state, asked } of calls) {
        const effects = mail.callsWith(text).length;
        assert(
          wish === "deny" ? state === "denied" : ["succeeded", "unknown"].includes(state),
          `${text}: ${wish} ended ${state}`,
        );
        assert(
          { succeeded: [1], unknown: [0, 1], denied: [0] }[state].includes(effects),
          `${text} is ${state}, with ${effects} effects`,
        );
        assert(effects === 0 || dispatched.has(hashJson({ text })), `${text} ran without a record`);
        if (asked)
          assert.equal(
            (await stack.agent("sender").outcome(asked, 0)).state,
            state,
            `${text} lost its outcome`,
          );
      }
      return tally(calls.map(({ state }) => state));
    },
  };
}
