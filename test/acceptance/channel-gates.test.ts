import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { Throwaway } from "../../cli/stack/throwaway.ts";
import { HermesStandIn } from "../stand-ins/hermes.ts";
import { OWNER_UUID, SignalStandIn } from "../stand-ins/signal.ts";
import { household } from "../support/channels.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder, LAUNCHER, pantheon } from "../support/cli.ts";
import { freshDeployment, until } from "../support/deployment.ts";

let hermes, signal;

beforeAll(async () => {
  [hermes, signal] = await Promise.all([new HermesStandIn().start(), new SignalStandIn().start()]);
});

afterAll(() => Promise.all([hermes.stop(), signal.stop()]));

const folder = (changes = {}) =>
  deploymentFolder({ ...hermes.manifest(), ...signal.manifest({ chat: true }), ...changes }, hermes.secrets);

it("passes every channel's own checks, messages no phone, and leaves no session behind", async () => {
  const capabilities = [
    "channel-chat",
    "channel-signal",
    "channel-email",
    "channel-affine",
    "signal-approval",
  ];
  const dir = folder({
    components: { hermes: "0.19.0" },
    affine_ai: true,
    email: { address: "ody@example.com", sender: "ada@example.com" },
  });

  const { evidence, failed } = await runChecks(dir, capabilities);

  expect(failed).toEqual([]);
  for (const { checks } of evidence)
    expect(new Set(checks.map(({ kind }) => kind))).toEqual(
      new Set(["positive", "negative", "retry", "restart", "probe"]),
    );
  expect([hermes.turns.length, signal.sent]).toEqual([12, []]);
  expect(hermes.turns.filter(({ sessionId }) => hermes.sessions.has(sessionId))).toEqual([]);
});

it("fails verify and doctor while Hermes listens to Signal too", async () => {
  hermes.platforms.signal = { state: "connected" };
  const dir = folder();

  const [{ failed }, doctor] = await Promise.all([
    runChecks(dir, ["signal-approval"]),
    pantheon(dir, "doctor"),
  ]);

  expect(failed).toMatchObject([{ actual: expect.stringContaining("Hermes listens to Signal too") }]);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("Hermes listens to Signal too") });
  delete hermes.platforms.signal;
});

it("fails chat, and not approval, while Hermes is down", async () => {
  await hermes.stop();
  const { evidence } = await runChecks(folder(), ["channel-chat", "signal-approval"]);
  await hermes.start();

  expect(evidence.map(({ verdict }) => verdict)).toEqual(["failed", "passed"]);
});

it("pairs from a one-time code and a real approval, and tells what is wrong with an upstream", async () => {
  const manifest = { ...hermes.manifest(), ...signal.manifest(), owner: { id: "ada" } };
  const stack = await freshDeployment(manifest, { secrets: { HERMES_KEY: "a wrong key" }, capabilities: [] });
  signal.webhook = stack.stack.local.channels.signal_webhook;
  const pair = spawn(process.execPath, [LAUNCHER, "pair", "--dir", stack.dir]);
  try {
    const exited = once(pair, "exit");
    let output = "";
    pair.stderr.on("data", (chunk) => (output += chunk));
    const [, code] = await until(() => /: (\w{4} \w{4})\n/.exec(output), 60_000);
    const stranger = { envelope: { sourceUuid: crypto.randomUUID() } };

    await signal.say("CCCC CCCC", stranger);
    await signal.say(code, { ...stranger, data: { groupInfo: { groupId: "Zw==" } } });
    await signal.say(`${code.toLowerCase()}.`);
    await signal.say(code, stranger);
    const [command] = /\/approve \w+/.exec(await signal.message("pairing.test"));
    await until(() => output.includes("Approve it there"));
    await signal.say(command.replace("approve", "deny"), stranger);
    await signal.say(command);

    expect(await exited).toEqual([0, null]);
    expect(readFileSync(join(stack.dir, "pantheon.yaml"), "utf8")).toContain(`signal: ${OWNER_UUID}`);
    expect(signal.sent.at(-1).recipients).toEqual([OWNER_UUID]);
    expect(signal.texts.join()).toContain("was approved, and ran");

    signal.mode = "normal";
    const { probes } = await stack.api.get("/api/probes");
    expect(probes.map(({ name, result }) => [name, result.reason])).toEqual([
      ["hermes", "wrong_credential"],
      ["signal", "wrong_mode"],
    ]);
  } finally {
    pair.kill();
    await stack.dispose();
  }
});

it("sends and runs nothing that was waiting in a restored backup", async () => {
  const home = await household();
  const target = new Throwaway();
  try {
    await Promise.all([home.hermes.stop(), home.signal.stop()]);
    await home.signal.say("waiting at the backup");
    await home.ody.call("mail.send", { text: "pending at the backup" });
    await until(async () => (await home.notices()).length === 2);
    const file = join(home.stack.dir, "backup");
    expect(await pantheon(home.stack.dir, "backup", file)).toMatchObject({ code: 0 });
    await home.stack.stack.stop();

    await Promise.all([home.hermes.start(), home.signal.start()]);
    copyFileSync(join(home.stack.dir, "keys.local.env"), join(target.dir, "keys.local.env"));
    await target.start({ manifest: home.manifest, secrets: home.secrets });
    expect(await pantheon(target.dir, "restore", file)).toMatchObject({ code: 0 });
    home.signal.webhook = target.stack.local.channels.signal_webhook;
    await home.signal.say("afterwards");
    await home.signal.message("You said: afterwards");

    expect(home.hermes.turns.map(({ text }) => text)).toEqual(["afterwards"]);
    expect(home.signal.texts.join()).not.toMatch(/at the backup|is kept/);
  } finally {
    await Promise.all([home.stop(), target.dispose()]);
  }
});

it("keeps a conversation from the transcript exporter while its request is open", async () => {
  const home = await household({
    knowledge: { pages: { type: "embedded" } },
    transcripts: { sources: ["signal"], quiet_period: 0 },
  });
  const published = async () => {
    await home.stack.api.post("/api/transcripts/export");
    return (await home.stack.api.post("/api/transcripts/export")).published;
  };
  try {
    let asked;
    home.hermes.answer = async () => {
      if (asked) return "Understood.";
      asked = await home.ody.call("mail.send", { text: "open" });
      return "I have asked.";
    };
    await home.signal.say("write to Sam");
    await Promise.all([home.signal.message("I have asked."), home.signal.message("/approve")]);
    expect(await published()).toBe(0);

    await home.stack.decide(asked, "deny");
    await home.signal.message("Understood.");
    expect(await published()).toBe(1);
  } finally {
    await home.stop();
  }
});
