import { ok, type Result } from "../../shared/errors/result.ts";
import type { Capture } from "../../shared/monitors/capture.ts";
import { textDiff } from "../../shared/text/diff.ts";
import type { CaptureStore } from "./capture-store.ts";

/** A capture's text, or what changed in it. The last one is kept, since its next page is usually asked for next. */
export class Reader {
  readonly #store: CaptureStore;
  #last: { key: string; text: string } | undefined;

  constructor(store: CaptureStore) {
    this.#store = store;
  }

  async read(capture: Capture, against?: Capture): Promise<Result<string>> {
    const key = `${capture.capture_id} ${against?.capture_id}`;
    if (this.#last?.key === key) return ok(this.#last.text);
    const [after, before] = await Promise.all([this.#text(capture), against && this.#text(against)]);
    if (!after.ok) return after;
    if (before?.ok === false) return before;
    const text = before ? textDiff(before.value, after.value) : after.value;
    this.#last = { key, text };
    return ok(text);
  }

  async #text(capture: Capture): Promise<Result<string>> {
    const bytes = await this.#store.content(capture, "text");
    return bytes.ok ? ok(new TextDecoder().decode(bytes.value)) : bytes;
  }
}
