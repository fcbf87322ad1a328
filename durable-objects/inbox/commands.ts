import { type Approval, approvalsNamed } from "../../shared/calls/approval.ts";
import { allApprovals, deskOf } from "../../shared/calls/desks.ts";
import type { ChannelDeskService, LedgerStatus } from "../../shared/calls/service.ts";
import { LOCKED } from "../../shared/calls/stops.ts";
import type { OwnerCommand } from "../../shared/channels/command.ts";
import type { ConversationsService } from "../../shared/channels/service.ts";
import type { ChannelsSettings } from "../../shared/channels/settings.ts";
import { approvalLink, expiryOf, nameOf, standing } from "../../shared/channels/wording.ts";
import type { LockStateService } from "../../shared/identity/logins.ts";
import type { Rate } from "../../shared/manifest/fields.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import type { Interface } from "../../shared/policy/policy.ts";
import { spend } from "../../shared/policy/rate.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import type { ObjectEnv } from "../base/pantheon-object.ts";

const WRONG_IDS: Rate = { count: 10, perMs: 10 * MINUTE_MS };
const MAX_LISTED = 10;

const UNCLEAR =
  "Nothing was decided, and the message was not passed on. To decide, send only /approve or /deny and one id. /pending lists the ids.";
const TOO_MANY_WRONG = "Too many wrong ids, so nothing was decided. Wait a minute, or use the console.";

export interface InboxEnv extends ObjectEnv {
  CONVERSATIONS: ConversationsService;
  LOCK: LockStateService;
}

interface Parts {
  settings: ChannelsSettings;
  env: InboxEnv;
  memory: Memory;
  audit: AuditStream;
}

function statusLine({ workload, paused, pending, running, unknown }: LedgerStatus): string {
  return `${workload}: ${paused ? "paused" : "on"}, ${pending} pending, ${running} running, ${unknown} with unknown outcome`;
}

/** Carries out what the authenticated owner typed, and words the answer. Hermes has no part in it. */
export class Commands {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async obey(command: OwnerCommand, via: Interface): Promise<string> {
    const { settings, env, audit } = this.#parts;
    const isLocked = await env.LOCK.isLocked(envelope(null));
    const status = isLocked ? "refused" : "accepted";
    audit.append({
      event_type: "channel.command",
      status,
      interface: via,
      reason: isLocked ? LOCKED.reason : command.verb,
    });
    if (isLocked) return LOCKED.message;
    switch (command.verb) {
      case "approve":
      case "deny":
        return this.#decide(command.verb, command.shortId, via);
      case "pending":
        return this.#pending();
      case "status":
        return this.#status();
      case "pause":
        return this.#pause();
      case "resume":
        return `Calls can be resumed only in the console: ${settings.consoleUrl}/`;
      case "unclear":
        return UNCLEAR;
    }
  }

  #desk(workload: string): ChannelDeskService {
    return deskOf(this.#parts.env, workload);
  }

  #desks(): ChannelDeskService[] {
    return this.#parts.settings.workloads.map((workload) => this.#desk(workload));
  }

  async #decide(verb: "approve" | "deny", shortId: string, via: Interface): Promise<string> {
    const { settings, memory, audit } = this.#parts;
    // By the short id alone: an agent knows the other ids, and could talk the owner into typing one.
    const namesakes = (await allApprovals(this.#desks())).filter(({ short_id }) => short_id === shortId);
    const [approval, ...others] = approvalsNamed(namesakes, shortId);
    const afterWrongId = spend(WRONG_IDS, memory.get<number>("wrong-ids") ?? 0, Date.now());
    // A right id is turned away as well, or guessing could simply go on. Saying no always works.
    if (afterWrongId === null && (verb === "approve" || !approval)) return TOO_MANY_WRONG;
    if (!approval) {
      memory.set("wrong-ids", afterWrongId);
      audit.append({
        event_type: "approval.decision_refused",
        status: "refused",
        interface: via,
        reason: "unknown_id",
      });
      return `Unknown id: there is no request ${shortId}. Nothing was decided. /pending lists the ids.`;
    }
    if (others.length > 0)
      return `Several requests have the id ${shortId}, so nothing was decided. Use the console: ${settings.consoleUrl}/`;

    const desk = this.#desk(approval.workload_id);
    const { approval_id } = approval;
    const decided = await desk.decide(
      envelope({ approval_id, decision: verb === "deny" ? "deny" : "approve_once", via }),
    );
    if (decided.ok && verb === "deny") return `Denied ${nameOf(approval)}. Nothing ran.`;
    if (decided.ok) {
      const { paused } = await desk.status(envelope(null));
      return `Approved ${nameOf(approval)}.${paused ? " Calls are paused, so it waits until you resume them." : ""}`;
    }
    if (decided.code === "approval_expired") return `Too late: ${nameOf(approval)} has expired. Nothing ran.`;
    if (decided.code !== "conflict")
      return `${nameOf(approval)}: ${decided.message} ${approvalLink(settings.consoleUrl, approval)}`;
    const now = (await desk.approvals(envelope(null))).find((each) => each.approval_id === approval_id);
    return `Too late, it is already decided: ${standing(now ?? approval)}`;
  }

  async #pending(): Promise<string> {
    const pending = (await allApprovals(this.#desks())).filter(({ state }) => state === "pending").reverse();
    if (pending.length === 0) return "Nothing is waiting for your approval.";
    const entry = (approval: Approval): string =>
      `${approval.short_id}, expires ${expiryOf(approval, Date.now())}\n${approval.semantic_summary}`;
    const more =
      pending.length > MAX_LISTED
        ? [`${pending.length - MAX_LISTED} more: ${this.#parts.settings.consoleUrl}/`]
        : [];
    const heading = `${pending.length} pending. Send /approve or /deny with an id.`;
    return [heading, ...pending.slice(0, MAX_LISTED).map(entry), ...more].join("\n\n");
  }

  async #status(): Promise<string> {
    const ledgers = await Promise.all(this.#desks().map((desk) => desk.status(envelope(null))));
    const backlog = await this.#parts.env.CONVERSATIONS.backlog(envelope(null));
    return [
      ...ledgers.map(statusLine),
      ...(backlog > 0 ? [`Messages that Hermes has yet to answer: ${backlog}`] : []),
    ].join("\n");
  }

  /** One workload that cannot be reached does not keep the others running. */
  async #pause(): Promise<string> {
    const { workloads, consoleUrl } = this.#parts.settings;
    const results = await Promise.allSettled(this.#desks().map((desk) => desk.pause(envelope(null))));
    const missed = workloads.filter((_, index) => results[index]?.status === "rejected");
    if (missed.length > 0) return `Could not pause ${missed.join(", ")}. Send /pause again.`;
    return `All calls are paused until you resume them in the console: ${consoleUrl}/`;
  }
}
