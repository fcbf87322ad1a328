import { WorkerEntrypoint } from "cloudflare:workers";
import type { Approval } from "../../shared/calls/approval.ts";
import type { Resolution } from "../../shared/calls/call.ts";
import type { Reply } from "../../shared/calls/reply.ts";
import type {
  ApprovalDetail,
  ChannelDeskService,
  ConsoleDeskService,
  DecisionRequest,
  KeyRequest,
  LedgerStatus,
  ListedTool,
  Probe,
  ProbesService,
  Stops,
} from "../../shared/calls/service.ts";
import type { HeimdallSettings } from "../../shared/calls/settings.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import {
  type Credential,
  deriveKey,
  type KeyRecord,
  WORKLOAD_KEY,
} from "../../shared/identity/credentials.ts";
import type { JsonObject } from "../../shared/json/canonical.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { builtSettings, secretOf } from "../../shared/platform/settings.ts";
import type { Acceptance, ToolChange, ToolReport } from "../../shared/tools/review.ts";
import { type Env, ledgerOf } from "./env.ts";

export class ChannelDesk extends WorkerEntrypoint<Env> implements ChannelDeskService {
  approvals(): Promise<Approval[]> {
    return ledgerOf(this.env).approvals();
  }

  decide({ payload }: Envelope<DecisionRequest>): Promise<Result<Approval>> {
    return ledgerOf(this.env).decide(payload);
  }

  async pause(): Promise<void> {
    await ledgerOf(this.env).setStops({ paused: true });
  }

  status(): Promise<LedgerStatus> {
    return ledgerOf(this.env).status();
  }
}

export class ConsoleDesk extends ChannelDesk implements ConsoleDeskService {
  detail({ payload }: Envelope<string>): Promise<ApprovalDetail | null> {
    return ledgerOf(this.env).detail(payload);
  }

  resolve({ payload }: Envelope<{ id: string; resolution: Resolution }>): Promise<Result<Approval>> {
    return ledgerOf(this.env).resolve(payload.id, payload.resolution);
  }

  setStops({ payload }: Envelope<Partial<Stops>>): Promise<Result> {
    return ledgerOf(this.env).setStops(payload);
  }

  ownerCall({
    request_id,
    task_id,
    purpose,
    payload,
  }: Envelope<{ tool: string; arguments: JsonObject }>): Promise<Reply> {
    return ledgerOf(this.env).call(null, { ...payload, request_id, task_id, purpose, via: "owner" });
  }

  tools(): Promise<ListedTool[]> {
    return ledgerOf(this.env).tools();
  }

  toolReport(): Promise<ToolReport[]> {
    return ledgerOf(this.env).toolReport();
  }

  toolChanges(): Promise<ToolChange[]> {
    return ledgerOf(this.env).toolChanges();
  }

  acceptTool({ payload }: Envelope<Acceptance>): Promise<Result> {
    return ledgerOf(this.env).acceptTool(payload);
  }

  async issueKey({ payload }: Envelope<KeyRequest>): Promise<Result<Omit<Credential, "url">>> {
    const workloadKey = secretOf(this.env, WORKLOAD_KEY);
    if (!workloadKey)
      return refuse("internal_error", "secret_missing", `This workload's Worker lacks ${WORKLOAD_KEY}.`);
    const { workload } = builtSettings<HeimdallSettings>();
    const keyId = await ledgerOf(this.env).issueKey(payload);
    const key = deriveKey(workloadKey, payload.kind, keyId);
    return ok({ schema: "pantheon.credential.v1", workload, key_id: keyId, kind: payload.kind, key });
  }

  keys(): Promise<KeyRecord[]> {
    return ledgerOf(this.env).keys();
  }

  revokeKey({ payload }: Envelope<string>): Promise<boolean> {
    return ledgerOf(this.env).revokeKey(payload);
  }
}

export class Probes extends WorkerEntrypoint<Env> implements ProbesService {
  probe(): Promise<Probe[]> {
    return ledgerOf(this.env).probe();
  }
}
