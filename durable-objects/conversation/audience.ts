import type { AnswerEvent } from "../../shared/channels/service.ts";

interface Listener {
  events: ReadableStreamDefaultController<Uint8Array>;
  /** One that joined in mid-turn has missed the beginning, so it gets the whole answer at the end. */
  isLive: boolean;
  gathered: string;
}

/** Tokens that come this close together travel as one event, which costs far less than one each. */
const GATHER_MS = 20;

const encoder = new TextEncoder();

function write({ events }: Listener, event: AnswerEvent): void {
  events.enqueue(encoder.encode(`data: ${JSON.stringify(event)}\n\n`));
}

/** The requests that are waiting for answers, by message id. A restart loses them, and nothing else. */
export class Audience {
  readonly #listeners = new Map<string, Set<Listener>>();

  join(messageId: string, isLive: boolean): ReadableStream<Uint8Array> {
    const listeners = this.#listeners.get(messageId) ?? new Set();
    this.#listeners.set(messageId, listeners);
    let listener: Listener;
    return new ReadableStream<Uint8Array>({
      start(events) {
        listener = { events, isLive, gathered: "" };
        listeners.add(listener);
      },
      cancel() {
        listener.gathered = "";
        listeners.delete(listener);
      },
    });
  }

  isWaitingFor(messageId: string): boolean {
    return (this.#listeners.get(messageId)?.size ?? 0) > 0;
  }

  show(messageId: string, event: AnswerEvent): void {
    for (const listener of this.#listeners.get(messageId) ?? []) {
      if (listener.isLive || event.type === "alive") this.#send(listener, event);
    }
  }

  /** `whole` is the text for those who have seen none of it. */
  dismiss(messageId: string, last: AnswerEvent, whole = ""): void {
    for (const listener of this.#listeners.get(messageId) ?? []) {
      if (!listener.isLive && whole) this.#send(listener, { type: "delta", text: whole });
      this.#send(listener, last);
      listener.events.close();
    }
    this.#listeners.delete(messageId);
  }

  #send(listener: Listener, event: AnswerEvent): void {
    if (event.type === "delta") {
      if (listener.gathered === "") setTimeout(() => this.#flush(listener), GATHER_MS);
      listener.gathered += event.text;
    } else {
      this.#flush(listener);
      write(listener, event);
    }
  }

  #flush(listener: Listener): void {
    if (listener.gathered !== "") write(listener, { type: "delta", text: listener.gathered });
    listener.gathered = "";
  }
}
