import { logFailure } from "../errors/log.ts";
import { SECOND_MS, within } from "./time.ts";

/** How long the owner waits for one Worker before we go on without it. */
export const PATIENCE_MS = 4 * SECOND_MS;

/** For a change, which may well go through even when it is slow. */
export const CHANGE_PATIENCE_MS = 20 * SECOND_MS;

/** Another Worker's answer, or undefined if it failed or took too long. */
export async function answerOf<Value>(
  ask: () => Promise<Value>,
  limitMs = PATIENCE_MS,
): Promise<Value | undefined> {
  try {
    return await within(limitMs, ask());
  } catch (error) {
    logFailure("Asking another Worker", error);
    return undefined;
  }
}

/**
 * Asks all at once, so that one that is down hides and stops nothing of the others. The answers are in
 * the same order, with undefined for silence. An answer that `isFinal` is given alone, without waiting.
 */
export function askEach<Service, Value>(
  services: Service[],
  ask: (service: Service) => Promise<Value>,
  isFinal: (answer: Value) => boolean = () => false,
  limitMs = PATIENCE_MS,
): Promise<(Value | undefined)[]> {
  return new Promise((resolve) => {
    const asked = services.map(async (service) => {
      const answer = await answerOf(() => ask(service), limitMs);
      if (answer !== undefined && isFinal(answer)) resolve([answer]);
      return answer;
    });
    void Promise.all(asked).then(resolve);
  });
}
