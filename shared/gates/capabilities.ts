interface CapabilityFacts {
  /** The key under `contracts` in the manifest that pins this capability's contract version. */
  contract: string;
  needs: readonly string[];
}

/** In the contracts' order of enablement, so each comes after all that it needs. */
export const CAPABILITIES = {
  "channel-chat": { contract: "channel_normalization", needs: [] },
  "channel-signal": { contract: "channel_normalization", needs: [] },
  "channel-email": { contract: "channel_normalization", needs: [] },
  "channel-affine": { contract: "channel_normalization", needs: [] },
  workloads: { contract: "workload_authentication", needs: [] },
  "knowledge-read": { contract: "knowledge_read", needs: ["workloads"] },
  index: { contract: "mimir_search", needs: ["knowledge-read"] },
  drafts: { contract: "knowledge_write", needs: ["knowledge-read"] },
  transcripts: { contract: "transcript_outbox", needs: ["drafts"] },
  "muninn-schedules": { contract: "transcript_outbox", needs: ["transcripts"] },
  monitors: { contract: "capture_handoff", needs: ["workloads"] },
  "browser-approval": { contract: "approval", needs: ["workloads"] },
  "signal-approval": { contract: "approval", needs: ["browser-approval"] },
  writes: { contract: "approval", needs: ["browser-approval"] },
  "canonical-writes": { contract: "knowledge_write", needs: ["writes", "drafts"] },
  updates: { contract: "update_broker", needs: ["writes"] },
  maintenance: { contract: "maintenance_session", needs: ["writes"] },
  "audit-export": { contract: "audit", needs: ["workloads"] },
} as const satisfies Record<string, CapabilityFacts>;

export type CapabilityName = keyof typeof CAPABILITIES;

export const CAPABILITY_NAMES = Object.keys(CAPABILITIES) as CapabilityName[];

/** These and all that they need, in order. */
export function withNeeds(names: CapabilityName[]): CapabilityName[] {
  const wanted = new Set(names);
  for (const name of wanted) for (const need of CAPABILITIES[name].needs) wanted.add(need);
  return CAPABILITY_NAMES.filter((name) => wanted.has(name));
}

export const CONTRACT_NAMES = [...new Set(Object.values(CAPABILITIES).map(({ contract }) => contract))];

/** The contracts' optional capabilities. None is built, so none can be enabled. */
export const OPTIONAL_CAPABILITIES = {
  "shared-executor": "All identity-selection and revocation tests pass",
  "affine-ai-tools": "Identity, recursion, tool-policy and write-attribution tests pass",
  "browser-sessions": "Disposable isolation, credential scope and private-network denial are shown",
  "automatic-promotion": "Policy-class, provenance, conflict, rollback and audit tests pass",
  "automatic-updates": "Pinned-proposal, approval, health, rollback and audit tests pass",
  "model-screening": "It only adds to the deterministic policy, which stays in charge",
} as const;
