import { INBOX_MIGRATIONS } from "../../migrations/inbox/index.ts";
import { asTyped, type OwnerCommand, parseCommand, useTheConsole } from "../../shared/channels/command.ts";
import type { Channel, PushRoute } from "../../shared/channels/message.ts";
import type { Heard, Listening } from "../../shared/channels/service.ts";
import type { ChannelsSettings } from "../../shared/channels/settings.ts";
import type { DirectMessage } from "../../shared/channels/signal-event.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { DAY_MS, MINUTE_MS } from "../../shared/platform/time.ts";
import type { Job, JobResult } from "../base/outbox.ts";
import { PantheonObject } from "../base/pantheon-object.ts";
import { Commands, type InboxEnv } from "./commands.ts";

const KEY_MEMORY_MS = 30 * DAY_MS;
const LISTEN_MS = 10 * MINUTE_MS;
/** About half a minute. A decision that lands much later than it was typed would be a surprise. */
const MAX_COMMAND_ATTEMPTS = 5;

const NOT_ORIGINAL =
  "A command counts only in a new message, not in a reply or an edit. Nothing was decided.";
const EDITED = "Edits are not passed on. Send it as a new message.";
const CHAT_OFF = "Chat is off on this number. It takes /approve, /deny, /pending, /status and /pause.";
const GAVE_UP = "That command could not be completed. Check with /status, and send it again.";

interface Pairing extends Listening {
  untilMs: number;
  heard?: Heard;
}

/**
 * What arrives from Signal. Its REST API neither retries a webhook nor sends anything while one is open, so a
 * message is stored, acknowledged, and only then worked on. Commands have their own lane, past any chat.
 */
export class Inbox extends PantheonObject<ChannelsSettings, InboxEnv> {
  readonly #commands: Commands;

  constructor(ctx: DurableObjectState, env: InboxEnv) {
    super(ctx, env, "inbox", INBOX_MIGRATIONS);
    const { settings, memory, audit, sql, outbox } = this;
    this.#commands = new Commands({ settings, env, memory, audit });
    this.afterRestore = () => {
      sql.exec("UPDATE messages SET message = NULL");
      memory.set("pairing", null);
    };
    if (this.#isOn()) outbox.handle("work", (job) => this.#workOnNext(job));
    outbox.handle(
      "prune",
      () => void sql.exec("DELETE FROM messages WHERE received_at < ?", Date.now() - KEY_MEMORY_MS),
    );
  }

  receive(message: DirectMessage): void {
    const key = sha256(`${message.sender} ${message.sentAtMs}`);
    if (this.#overhear(message)) return;
    if (!this.#isOn() || message.sender !== this.settings.signal?.owner) {
      this.countRefusal("signal", this.#isOn() ? "unknown_sender" : "capability_disabled");
      return;
    }
    const lane = parseCommand(message.text) ? "command" : "chat";
    this.ctx.storage.transactionSync(() => {
      this.sql.exec(
        "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?)",
        key,
        lane,
        JSON.stringify(message),
        Date.now(),
      );
      this.outbox.add("work", lane, Date.now());
      this.outbox.add("prune", "", Date.now() + DAY_MS);
    });
  }

  /** For a browser whose user has proved to be the owner. */
  obey(command: OwnerCommand): Promise<string> {
    return this.#commands.obey(command, "webui");
  }

  countRefusal(channel: Channel, reason: string, count = 1): void {
    this.audit.tally({ event_type: "channel.refused", status: "refused", interface: channel, reason }, count);
  }

  listen(listening: Listening | null): void {
    this.memory.set("pairing", listening && { ...listening, untilMs: Date.now() + LISTEN_MS });
  }

  heard(): Heard | null {
    return this.memory.get<Pairing | null>("pairing")?.heard ?? null;
  }

  #isOn(): boolean {
    return this.settings.signal?.approvals === true || this.settings.channels.includes("signal");
  }

  /** A message with the phrase that `pair` waits for goes no further. Only the first one counts. */
  #overhear({ sender, text, form }: DirectMessage): boolean {
    const pairing = this.memory.get<Pairing | null>("pairing");
    if (!pairing || Date.now() >= pairing.untilMs || (pairing.sender ?? sender) !== sender) return false;
    if (
      !asTyped(text)
        .toUpperCase()
        .replace(/[ \p{Pd}]/gu, "")
        .includes(pairing.phrase)
    )
      return false;
    if (!pairing.heard && form === "original") {
      this.memory.set("pairing", { ...pairing, heard: { sender, text } });
      this.audit.append({ event_type: "channel.pairing_heard", status: "success", interface: "signal" });
    }
    return true;
  }

  async #workOnNext({ key: lane, attempts }: Job): Promise<JobResult> {
    const next =
      "SELECT key, message FROM messages WHERE lane = ? AND message IS NOT NULL ORDER BY id LIMIT 1";
    const [row] = this.sql.exec<{ key: string; message: string }>(next, lane).toArray();
    if (!row) return undefined;
    const message: DirectMessage = JSON.parse(row.message);
    const route: PushRoute = { channel: "signal", recipient: message.sender };
    // The owner may have changed while it waited.
    if (message.sender === this.settings.signal?.owner) {
      const isHopeless = lane === "command" && attempts >= MAX_COMMAND_ATTEMPTS;
      const answer = isHopeless ? GAVE_UP : await this.#answer(row.key, message, route);
      if (answer)
        await this.env.CONVERSATIONS.reply(envelope({ key: row.key, route, text: `Pantheon: ${answer}` }));
    }
    this.sql.exec("UPDATE messages SET message = NULL WHERE key = ?", row.key);
    return { againAtMs: Date.now() };
  }

  /** Our own answer, or nothing if Hermes is to give one. */
  async #answer(key: string, message: DirectMessage, route: PushRoute): Promise<string | undefined> {
    const { signal, channels, consoleUrl } = this.settings;
    const { sender, text, form, attachments } = message;
    const command = parseCommand(text);
    if (command && form !== "original") return NOT_ORIGINAL;
    if (command)
      return signal?.approvals ? this.#commands.obey(command, "signal") : useTheConsole(consoleUrl);
    if (!channels.includes("signal")) return CHAT_OFF;
    if (form === "edit") return EDITED;

    const letter = { channel: "signal", key, conversation: sender, text, route } as const;
    const accepted = attachments.ok
      ? await this.env.CONVERSATIONS.accept(envelope({ ...letter, attachments: attachments.value }))
      : attachments;
    if (accepted.ok) return undefined;
    this.countRefusal("signal", accepted.reason);
    return accepted.message;
  }
}
