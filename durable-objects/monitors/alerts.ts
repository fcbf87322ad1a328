import type { Notice } from "../../shared/channels/owner-messages.ts";
import { describeFailure, type Failure } from "../../shared/monitors/failure.ts";
import { afterFailure, type Streak } from "../../shared/monitors/streak.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { readableTime } from "../../shared/platform/time.ts";
import type { Parts } from "./parts.ts";

/** Counts failures in a row, and tells the owner of their start and end. A `subject` reads as "The monitor x". */
export class Alerts {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#parts.outbox.handle<Notice>("notify", async ({ payload }) => {
      await this.#parts.env.OWNER.notify(envelope(payload));
      return undefined;
    });
  }

  streak(subject: string): Streak | null {
    return this.#parts.memory.get<Streak>(`streak ${subject}`) ?? null;
  }

  failed(subject: string, failure: Failure, alertAfter: number): void {
    const { streak, tells } = afterFailure(this.streak(subject), failure, alertAfter, Date.now());
    this.#parts.memory.set(`streak ${subject}`, streak);
    if (!tells) return;
    this.#tell(
      `${subject} ${streak.sinceMs} ${streak.told}`,
      `${subject} has been failing since ${readableTime(streak.sinceMs)}. ${describeFailure(failure)}`,
    );
  }

  worked(subject: string): void {
    const streak = this.streak(subject);
    if (!streak) return;
    this.#parts.memory.set(`streak ${subject}`, null);
    if (streak.told !== "nothing")
      this.#tell(`${subject} ${streak.sinceMs} recovered`, `${subject} has recovered.`);
  }

  #tell(key: string, text: string): void {
    this.#parts.outbox.add("notify", key, Date.now(), { key, text } satisfies Notice);
  }
}
