import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 25;

/** Polls until `find` gives something truthy, and gives that. It throws if the time runs out. */
export async function until<Value>(
  find: () => Value | Promise<Value>,
  limitMs = 20_000,
  pollMs = POLL_MS,
): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(pollMs)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`What was awaited did not happen within ${limitMs} ms.`);
}
