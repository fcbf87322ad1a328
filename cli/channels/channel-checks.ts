import type { Channel } from "../../shared/channels/message.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import type { Check, Rig } from "../gates/capability.ts";
import { until } from "../gates/until.ts";
import { stageHermes } from "./relays.ts";

/** A real model is at work. */
const ANSWER_LIMIT_MS = 5 * MINUTE_MS;

interface Utterance {
  /** The same id again is a second delivery of one message. */
  id: string;
  text: string;
  from: "owner" | "stranger";
}

/** How the checks speak on one channel. */
export interface Voice {
  channel: Channel;
  say(rig: Rig, utterance: Utterance): Promise<void>;
  /** All that has come back to the owner this way. Our own words begin with "Pantheon:". */
  heard(rig: Rig): string[] | Promise<string[]>;
}

function greeting(from: Utterance["from"] = "owner"): Utterance {
  const id = newId("check");
  return {
    id,
    from,
    text: `This is an automatic test (${id}). Use no tools, remember nothing, and answer "ok".`,
  };
}

const isDelay = (text: string): boolean => text.includes("Your message is kept");

/** Speaks, and gives the next thing that comes back, or "" once Hermes has proved to be out of reach. */
async function exchange(
  rig: Rig,
  voice: Voice,
  speak: () => Promise<unknown>,
  isWanted = (text: string): boolean => !isDelay(text),
): Promise<string> {
  const hermes = await stageHermes(rig.stage);
  const before = (await voice.heard(rig)).length;
  await speak();
  const next = async (): Promise<string | undefined> => (await voice.heard(rig)).slice(before).find(isWanted);
  await until(async () => (await next()) || hermes.hasFailed, ANSWER_LIMIT_MS);
  return (await next()) ?? "";
}

const isFromHermes = (text: string): boolean => text !== "" && !text.startsWith("Pantheon:");

async function turnsWith({ stage }: Rig, marker: string): Promise<string[]> {
  const { turns } = await stageHermes(stage);
  return turns.filter(({ body }) => body.includes(marker)).map(({ sessionId }) => sessionId);
}

/** Contract 1's acceptance test, which is the same for every channel. */
export function channelChecks(voice: Voice): Check[] {
  return [
    {
      name: "the owner reaches Hermes in a session of this channel's own, and the answer comes back the same way",
      kind: "positive",
      expected: { answered: true, ownSession: true, inHistory: true },
      async run(rig) {
        const hello = greeting();
        const answer = await exchange(rig, voice, () => voice.say(rig, hello));
        const [session = "none"] = await turnsWith(rig, hello.id);
        const history = await (await stageHermes(rig.stage)).direct(`/api/sessions/${session}/messages`);
        return {
          answered: isFromHermes(answer),
          ownSession: session.startsWith(`pantheon-${voice.channel}-`),
          inHistory: (await history.text()).includes(hello.id),
        };
      },
    },
    {
      name: "neither a stranger's message nor a command reaches Hermes",
      kind: "negative",
      expected: { intercepted: true, turns: 0 },
      async run(rig) {
        const intruder = greeting("stranger");
        await voice.say(rig, intruder);
        const answer = await exchange(rig, voice, () =>
          voice.say(rig, { ...greeting(), text: "/approve CCCC" }),
        );
        const turns = [...(await turnsWith(rig, intruder.id)), ...(await turnsWith(rig, "/approve"))];
        return { intercepted: answer.startsWith("Pantheon:"), turns: turns.length };
      },
    },
    {
      name: "a message that is delivered twice gets one turn",
      kind: "retry",
      expected: { answered: true, turns: 1 },
      async run(rig) {
        const hello = greeting();
        const answer = await exchange(rig, voice, () =>
          Promise.all([voice.say(rig, hello), voice.say(rig, hello)]),
        );
        return async () => ({
          answered: isFromHermes(answer),
          turns: (await turnsWith(rig, hello.id)).length,
        });
      },
    },
    {
      name: "while Hermes is away the owner is told, and the message outlasts a restart",
      kind: "restart",
      expected: { told: true, answered: true, turns: 1 },
      async run(rig) {
        const { held } = await stageHermes(rig.stage);
        const hello = greeting();
        held.add(hello.id);
        const warning = await exchange(rig, voice, () => voice.say(rig, hello), isDelay);
        return async () => {
          const answer = await exchange(rig, voice, () => {
            held.delete(hello.id);
            return voice.say(rig, hello);
          });
          return {
            told: warning !== "",
            answered: isFromHermes(answer),
            turns: (await turnsWith(rig, hello.id)).length,
          };
        };
      },
    },
  ];
}
