import { expect, it, onTestFinished } from "vitest";
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { holdTurn, household } from "../support/channels.ts";
import { until } from "../support/deployment.ts";

it("takes source and owner from our own map, waits for a turn under way, and leaves WebUI alone", async () => {
  const tools = {
    "transcripts.lease": {},
    "transcripts.read": {},
    "transcripts.commit": {},
    "mimir.draft": { decision: "allow" },
  };
  const { hermes, signal, stack, channels, stop } = await household({
    knowledge: { pages: { type: "embedded" } },
    transcripts: { sources: ["signal"], quiet_period: 0 },
    workloads: { ody: {}, muninn: { classifications: ["general", "private"], tools } },
  });
  onTestFinished(stop);
  const pass = () => stack.api.post("/api/transcripts/export");
  const chat = await fetch(`${channels.url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${channels.chat_key}`, "content-type": "application/json" },
    body: JSON.stringify({ model: "ody", messages: [{ role: "user", content: "from the browser" }] }),
  });
  expect(await chat.text()).toContain("You said: from the browser");

  const { release } = holdTurn(hermes, "second");
  await signal.say("first");
  await signal.say("second");
  await until(() => hermes.turnsWith("second").length > 0);
  await pass();
  expect(await pass()).toMatchObject({ listed: 1, waiting: 1, fetched: 0 });

  release();
  await until(async () => (await pass()).published > 0);
  const reviewed = await new ScriptedMuninn(stack.agent("muninn")).drain();
  expect(
    reviewed.map(({ window }) => [window.source_class, ...window.messages.map(({ text }) => text)]),
  ).toEqual([["signal", "first", "You said: first", "second", "You said: second"]]);
});
