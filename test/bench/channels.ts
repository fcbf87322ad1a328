// Times each channel against stand-ins that answer at once, so what is left is Pantheon: node test/bench/channels.ts
import { setImmediate as tick } from "node:timers/promises";
import { household, PNG } from "../support/channels.ts";

const home = await household();
const { hermes, signal, channels } = home;

async function time(name, rounds, run) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await run(round);
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  console.log(
    `${name.padEnd(44)} median ${times[rounds >> 1].toFixed(1)} ms, slowest ${times.at(-1).toFixed(1)} ms`,
  );
}

async function chat(messages, { stream = false, session, url = channels.url, key = channels.chat_key } = {}) {
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, ...(session && { "x-hermes-session-id": session }) },
    body: JSON.stringify({ messages, stream }),
  });
  const text = await response.text();
  if (!response.ok || !text.includes('"stop"')) throw new Error(text.slice(0, 300));
}

async function onSignal(text, answer) {
  const since = signal.sent.length;
  await signal.say(text);
  while (!signal.sent.slice(since).some(({ message }) => message.includes(answer))) await tick();
}

const user = (content) => [{ role: "user", content }];
const image = `data:image/png;base64,${Buffer.concat([PNG, Buffer.alloc(5_000_000)]).toString("base64")}`;
const history = Array.from({ length: 2001 }, (_, n) => ({
  role: n % 2 ? "assistant" : "user",
  content: `${n} ${"some words ".repeat(100)}`,
}));
const direct = { url: hermes.url, key: hermes.secrets.HERMES_KEY, stream: true };

hermes.answer = () => "Done.";
await time("Hermes alone, short", 100, () => chat(user("Hi"), direct));
await time("chat, short", 100, () => chat(user("Hi")));
await time("chat, 32 at once", 5, () => Promise.all(Array.from({ length: 32 }, () => chat(user("Hi")))));
await time("chat, 65,000 characters", 10, () => chat(user("word ".repeat(13_000))));
await time("chat, 2,000 earlier messages", 10, () => chat(history, { session: "long" }));
await time("chat, 5 MB image", 5, () => chat(user([{ type: "image_url", image_url: { url: image } }])));
await time("Signal, message to answer", 50, (round) => onSignal(`Hi ${round}`, "Done."));
await time("Signal, /status to answer", 50, () => onSignal("/status", "ody: on"));
await time("Signal, call to prompt to outcome", 20, async (round) => {
  const since = signal.sent.length;
  await home.ody.call("mail.send", { text: `bench ${round}` });
  while (signal.sent.length === since) await tick();
  await onSignal(/\/approve \w+/.exec(signal.sent[since].message)[0], "and ran");
});

hermes.answer = () => `${"word ".repeat(5000)}End.`;
await time("Hermes alone, 5,000 tokens streamed", 5, () => chat(user("Hi"), direct));
await time("chat, 5,000 tokens streamed", 5, () => chat(user("Hi"), { stream: true }));
await time("Signal, 5,000 tokens in 13 parts", 5, (round) => onSignal(`Long ${round}`, "End."));
await home.stop();
