import {
  ACTION_CHANGED,
  type ApprovalTerms,
  awaitsDispatch,
  type Call,
  cancel,
  decideApproval,
} from "../../shared/calls/call.ts";
import { absorbs, mayTryAgain } from "../../shared/calls/repeat.ts";
import { type Refused, refused } from "../../shared/calls/reply.ts";
import type { CallRequest } from "../../shared/calls/request.ts";
import { newShortId } from "../../shared/calls/short-id.ts";
import { stopRefusal } from "../../shared/calls/stops.ts";
import { summarize } from "../../shared/calls/summary.ts";
import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import type { Identity } from "../../shared/identity/credentials.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import {
  INTERFACE_NEEDS,
  type Interface,
  type ToolPolicy,
  type Verdict,
} from "../../shared/policy/policy.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import { STATUS_TOOL } from "../../shared/tools/names.ts";
import { type Action, actionHash, prepareAction } from "./action.ts";
import type { Books } from "./books.ts";
import type { Catalogue } from "./catalogue.ts";
import type { Door } from "./door.ts";

const MAX_OPEN_APPROVALS = 20;

const ID_REUSED = refuse(
  "conflict",
  "request_id_reused",
  "This request_id was used with another tool or other arguments.",
);
const TOO_MANY_OPEN = refuse(
  "rate_limited",
  "too_many_open_approvals",
  `${MAX_OPEN_APPROVALS} requests already wait for the owner. Nothing ran, and the owner was not asked.`,
);
const NO_INTERFACE = refuse(
  "policy_denied",
  "no_approval_interface",
  "This needs approval, and no way to approve it is enabled. Nothing ran.",
);
const BUSY = refuse("connector_unavailable", "not_prepared", "Pantheon was busy. Nothing ran. Try again.");

interface Proposal extends Verdict {
  action: Action;
}

export type Admitted =
  | Refused
  /** With an `action`, the call is `running` and is the caller's to send. `stored` says whether it has a row. */
  | { ok: true; call: Call; action?: Action; stored: boolean };

/** The first half of a call: find the tool, validate, apply policy, prepare, and admit. */
export class Admission {
  readonly #books: Books;
  readonly #door: Door;
  readonly #catalogue: Catalogue;

  constructor(books: Books, door: Door, catalogue: Catalogue) {
    this.#books = books;
    this.#door = door;
    this.#catalogue = catalogue;
  }

  /** `identity` is null for the owner. */
  async admit(identity: Identity | null, request: CallRequest): Promise<Admitted> {
    // Preparing may read from an upstream, which a caller who is about to be refused must not cause.
    const worthPreparing = (!identity || this.#door.isOpenTo(identity)) && !this.#stopped(request);
    const proposal = worthPreparing ? await this.#propose(request) : BUSY;
    return this.#books.commits.soon(() => this.#admit(identity, request, proposal));
  }

  /** Records a request that was too malformed to be a call. */
  refuseMalformed(identity: Identity, refusal: Refusal, requestId = newId("req")): Refused {
    const entered = this.#door.enter(identity, true);
    return entered.ok
      ? this.#refuse(identity, { request_id: requestId }, refusal)
      : refused(entered, requestId);
  }

  async #propose(request: CallRequest): Promise<Result<Proposal>> {
    const tool = await this.#catalogue.find(request.tool, { asOwner: request.via === "owner" });
    if (!tool.ok) return tool;
    const judged = tool.value.judge(request.arguments);
    if (!judged.ok) return judged;
    const verdict = judged.value;
    if (verdict.decision === "deny")
      return refuse("policy_denied", verdict.reason, "Policy does not allow this call. Nothing ran.");
    const action = await prepareAction(tool.value, verdict.arguments, request);
    return action.ok ? ok({ ...verdict, action: action.value }) : action;
  }

  /** One transaction. Nothing is awaited in it, so of two racing requests one sees what the other did. */
  #admit(identity: Identity | null, request: CallRequest, proposal: Result<Proposal>): Admitted {
    const entered = identity && this.#door.enter(identity, true);
    if (entered && !entered.ok) return refused(entered, request.request_id);

    const { calls } = this.#books;
    const requestHash =
      request.via === "http" ? hashJson([this.#policy(request)?.tool, request.arguments]) : undefined;
    const bound = requestHash && calls.request(request.request_id);
    if (bound) {
      if (bound.request_hash !== requestHash) return this.#refuse(identity, request, ID_REUSED);
      const earlier = calls.find(bound.call_id);
      if (earlier && !mayTryAgain(earlier)) return this.#repeat(this.#books.current(earlier), request);
    }

    const stopped = this.#stopped(request);
    if (stopped) return this.#refuse(identity, request, stopped);
    if (!proposal.ok) return this.#refuse(identity, request, proposal);

    // Much was awaited since the tool was found, and an approval must not outlive a change seen meanwhile.
    const changed = this.#catalogue.changeTo(proposal.value.action.tool);
    if (changed) return this.#refuse(identity, request, changed);

    const admitted = this.#start(identity, request, proposal.value);
    if (admitted.ok && requestHash) calls.bindRequest(request.request_id, requestHash, admitted.call.id);
    return admitted;
  }

  #start(identity: Identity | null, request: CallRequest, { action, decision, reason }: Proposal): Admitted {
    const { policy } = action.tool;
    const asks = decision === "ask" || request.via === "owner";
    const isPlainRead = policy.risk === "read" && !asks;
    const call = this.#newCall(identity, request, action, isPlainRead);

    // Nobody can ask about such a read again, so its two audit records are all that it leaves.
    if (isPlainRead && request.via === "mcp") {
      this.#books.note(call, { reason });
      return { ok: true, call, action, stored: false };
    }
    if (isPlainRead) return { ok: true, call: this.#books.record(call, { reason }), action, stored: true };

    const earlier = this.#absorbing(call, request, policy);
    if (earlier) return this.#repeat(earlier, request);

    const approval = asks ? this.#approvalTerms(request, policy, call.createdAtMs) : undefined;
    if (approval && !approval.ok) return this.#refuse(identity, request, approval);
    this.#books.calls.saveBody(call.id, "arguments", JSON.stringify(action.arguments));
    this.#books.calls.saveBody(call.id, "prepared", JSON.stringify(action.prepared));
    if (!approval) return { ok: true, call: this.#books.record(call, { reason }), action, stored: true };

    const pending = this.#books.record({ ...call, state: "pending", approval: approval.value }, { reason });
    return {
      ok: true,
      call: request.via === "owner" ? this.#approveForOwner(pending) : pending,
      stored: true,
    };
  }

  #newCall(identity: Identity | null, request: CallRequest, action: Action, isPlainRead: boolean): Call {
    const { policy, connector } = action.tool;
    const { request_id, task_id, purpose } = request;
    const nowMs = Date.now();
    return {
      id: newId("call"),
      cause: { request_id, task_id, purpose },
      keyId: identity?.keyId,
      tool: policy.tool,
      connector: connector.reference,
      risk: policy.risk,
      policyVersion: policy.version,
      argumentHash: action.argumentHash,
      intentKey: isPlainRead ? "" : sha256(`${policy.tool}\n${action.argumentHash}`),
      actionHash: isPlainRead ? "" : actionHash(action),
      summary: isPlainRead
        ? ""
        : summarize(this.#books.settings.workload, policy.tool, action.arguments, action.prepared.summary),
      state: "running",
      createdAtMs: nowMs,
      changedAtMs: nowMs,
    };
  }

  /** The earlier call that this one merely repeats. */
  #absorbing(call: Call, { via }: CallRequest, policy: ToolPolicy): Call | undefined {
    const found = this.#books.calls.latestWithIntent(call.intentKey);
    if (!found) return undefined;
    const earlier = this.#books.current(found);
    if (!earlier.approval && BUILT_IN_TOOLS.get(policy.tool)?.contended) return undefined;
    const nowMs = call.createdAtMs;
    if (awaitsDispatch(earlier) && earlier.actionHash !== call.actionHash) {
      this.#books.record(cancel(earlier, ACTION_CHANGED, nowMs));
      return undefined;
    }
    const isLatestWrite = this.#books.isLatestWrite(earlier);
    return absorbs(earlier, { via, windowMs: policy.repeatWindowMs, nowMs, isLatestWrite })
      ? earlier
      : undefined;
  }

  #approvalTerms({ via }: CallRequest, policy: ToolPolicy, nowMs: number): Result<ApprovalTerms> {
    const { settings, calls } = this.#books;
    const interfaces: Interface[] =
      via === "owner"
        ? ["webui"]
        : policy.approveVia.filter((name) => isEnabled(settings, INTERFACE_NEEDS[name]));
    if (interfaces.length === 0 || (via === "owner" && !policy.approveVia.includes("webui")))
      return NO_INTERFACE;
    const unfinished = this.#books.unfinished();
    if (via !== "owner" && unfinished.filter(({ state }) => state === "pending").length >= MAX_OPEN_APPROVALS)
      return TOO_MANY_OPEN;
    const taken = new Set(
      [...unfinished, ...calls.recentApprovals()].map(({ approval }) => approval?.shortId ?? ""),
    );
    return ok({
      id: newId("apr"),
      shortId: newShortId(taken),
      expiresAtMs: nowMs + policy.approvalExpiresMs,
      interfaces,
    });
  }

  #approveForOwner(call: Call): Call {
    const approved = decideApproval(call, "approve_once", "webui", Date.now());
    return approved.ok ? this.#books.record(approved.value) : call;
  }

  #repeat(earlier: Call, request: CallRequest): Admitted {
    this.#books.note(earlier, {
      event_type: "tool.repeated",
      request_id: request.request_id,
      task_id: request.task_id,
    });
    const call = request.via === "owner" ? this.#approveForOwner(earlier) : earlier;
    return { ok: true, call, stored: true };
  }

  #policy({ tool }: Partial<CallRequest>): ToolPolicy | undefined {
    return tool === undefined ? undefined : this.#catalogue.policy(tool);
  }

  #stopped(request: CallRequest): Refusal | undefined {
    return this.#policy(request)?.tool === STATUS_TOOL ? undefined : stopRefusal(this.#books.stops);
  }

  #refuse(identity: Identity | null, request: Partial<CallRequest>, refusal: Refusal): Refused {
    // An unlisted tool's name is whatever the agent wrote, so it stays out of the record.
    const policy = this.#policy(request);
    const eventId = this.#books.audit.append({
      event_type: "tool.refused",
      status: refusal.code,
      decision: "denied",
      reason: refusal.reason,
      request_id: request.request_id,
      task_id: request.task_id,
      workload_id: this.#books.settings.workload,
      key_id: identity?.keyId,
      tool_id: policy?.tool,
      policy_version: policy?.version,
      argument_hash: request.arguments && hashJson(request.arguments),
    });
    return refused(refusal, request.request_id, eventId);
  }
}
