import { hashJson, hmac } from "../../shared/crypto/hash.ts";
import {
  CAPABILITIES,
  CAPABILITY_NAMES,
  type CapabilityName,
  withNeeds,
} from "../../shared/gates/capabilities.ts";
import { UNPINNED } from "../../shared/gates/pins.ts";
import type { CapabilityStatus, Evidence, Readiness } from "../../shared/gates/readiness.ts";
import { canonicalJson } from "../../shared/json/canonical.ts";
import { CliError } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { modulesIn, VERSION } from "../package.ts";
import type { Capability } from "./capability.ts";
import { blankRecord, ReadinessFiles } from "./readiness-files.ts";

const SEAL_KEY = "PANTHEON_GATE_KEY";

/** Decides which capabilities may run: those with current, sealed evidence that the operator has enabled. */
export class Gatebook {
  readonly deployment: Deployment;
  readonly #capabilities: Map<string, Capability>;
  readonly #files: ReadinessFiles;

  constructor(deployment: Deployment, capabilities: Map<string, Capability>) {
    this.deployment = deployment;
    this.#capabilities = capabilities;
    this.#files = new ReadinessFiles(deployment.dir, deployment.environment);
  }

  static async open(deployment: Deployment): Promise<Gatebook> {
    return new Gatebook(deployment, await modulesIn<Capability>("cli/checks"));
  }

  /** The same deployment as it would be with other pins. */
  withPins(pins: Record<string, string>): Gatebook {
    const { manifest } = this.deployment;
    return new Gatebook(
      { ...this.deployment, manifest: { ...manifest, components: { ...manifest.components, ...pins } } },
      this.#capabilities,
    );
  }

  capability(name: CapabilityName): Capability {
    return this.#capabilities.get(name) as Capability;
  }

  /** What the manifest wants, in the contracts' order, with all that it needs. */
  configured(): CapabilityName[] {
    return withNeeds(
      CAPABILITY_NAMES.filter((name) => this.#capabilities.get(name)?.isConfigured(this.deployment.manifest)),
    );
  }

  pins(name: CapabilityName): Record<string, string> {
    const { manifest } = this.deployment;
    const components = this.capability(name).components?.(manifest) ?? [];
    return Object.fromEntries(
      components.map((component) => [component, manifest.components[component] ?? UNPINNED]),
    );
  }

  contractVersion(name: CapabilityName): string {
    return this.deployment.manifest.contracts[CAPABILITIES[name].contract] ?? "v1";
  }

  configurationHash(name: CapabilityName): string {
    const { manifest, environment } = this.deployment;
    const configuration = this.capability(name).configuration?.(manifest, environment);
    return hashJson([name, environment, VERSION, this.contractVersion(name), this.pins(name), configuration]);
  }

  /** The last run for today's versions and configuration, if this deployment's own `verify` wrote it. */
  evidence(name: CapabilityName): Evidence | undefined {
    const hash = this.configurationHash(name);
    const evidence = this.#files.evidence(name, hash);
    if (evidence?.configuration_hash !== hash) return undefined;
    const { seal, ...sealed } = evidence;
    return seal === this.#seal(canonicalJson(sealed)) ? evidence : undefined;
  }

  saveEvidence(evidence: Omit<Evidence, "seal">): void {
    this.#files.saveEvidence({ ...evidence, seal: this.#seal(canonicalJson(evidence)) });
  }

  enabled(): CapabilityName[] {
    return this.statuses().flatMap(({ contract, enabled }) => (enabled ? [contract as CapabilityName] : []));
  }

  statuses(): CapabilityStatus[] {
    const statuses: CapabilityStatus[] = [];
    for (const name of this.configured()) {
      const off = CAPABILITIES[name].needs.filter(
        (need) => !statuses.some(({ contract, enabled }) => contract === need && enabled),
      );
      statuses.push(this.#status(name, off));
    }
    return statuses;
  }

  /** Also when the operator set `enabled: false` by hand, which errs on the safe side. */
  isDisabledByOperator(name: CapabilityName): boolean {
    const stored = this.#files.record(name);
    return stored?.disabled_by_operator === true || (stored?.seal !== undefined && !stored.enabled);
  }

  /** Brings the stored record up to date with the evidence. It enables nothing. */
  saveRecord(name: CapabilityName): void {
    this.#files.saveRecord(this.#record(name));
  }

  enable(name: CapabilityName, authorityReviewed = false): void {
    if (!this.configured().includes(name)) throw new CliError(`The manifest does not configure ${name}.`);
    const record = this.#record(name);
    const enabled = this.enabled();
    const missing = CAPABILITIES[name].needs.filter((need) => !enabled.includes(need));
    if (record.acceptance_evidence.length === 0) {
      throw new CliError(
        `${name} has no current evidence that it passed. Run \`${this.#command("verify", name)}\`.`,
      );
    }
    if (missing.length > 0) throw new CliError(`${name} needs ${missing.join(" and ")} to be enabled first.`);
    const authority_reviewed = authorityReviewed || record.authority_reviewed;
    if (!authority_reviewed && this.deployment.environment !== "local") {
      throw new CliError(
        `Review what ${name} lets each workload reach (\`pantheon deploy --dry-run\` lists it), then add --authority-reviewed.`,
      );
    }
    this.#files.saveRecord({
      ...record,
      enabled: true,
      authority_reviewed,
      disabled_by_operator: undefined,
      seal: this.#enableSeal(name),
    });
  }

  #record(name: CapabilityName): Readiness {
    const capability = this.capability(name);
    const stored = this.#files.record(name);
    const evidence = this.evidence(name);
    const passed = evidence?.verdict === "passed" ? evidence : undefined;
    const isSealed = stored?.seal !== undefined && stored.seal === this.#enableSeal(name);
    const disabled = this.isDisabledByOperator(name);
    const enabled = isSealed && !disabled && passed !== undefined;
    const pins = Object.entries(this.pins(name));
    return {
      ...blankRecord(name),
      contract_version: this.contractVersion(name),
      upstream:
        pins.length > 0
          ? {
              product: pins.map(([component]) => component).join(", "),
              version: pins.map(([, pin]) => pin).join(", "),
            }
          : { product: "pantheon", version: VERSION },
      implementation_reference: capability.implementation,
      enabled,
      authority_reviewed: isSealed && stored.authority_reviewed,
      failure_behavior_tested: passed?.checks.some(({ kind }) => kind === "negative") ?? false,
      restart_tested: passed?.checks.some(({ kind }) => kind === "restart") ?? false,
      acceptance_evidence: passed ? [this.#files.evidenceReference(name, passed.configuration_hash)] : [],
      known_gaps: [
        ...(capability.knownGaps?.(this.deployment.manifest) ?? []),
        ...pins
          .filter(([, pin]) => pin === UNPINNED)
          .map(
            ([component]) =>
              `${component} has no pin under components, so upgrading it does not void this evidence.`,
          ),
      ],
      last_reviewed_at: evidence?.recorded_at ?? null,
      seal: enabled ? stored.seal : undefined,
      disabled_by_operator: disabled || undefined,
    };
  }

  #status(name: CapabilityName, offNeeds: CapabilityName[]): CapabilityStatus {
    const { seal: _, ...record } = this.#record(name);
    const isVerified = record.acceptance_evidence.length > 0;
    const failed = this.evidence(name)?.checks.filter(({ passed }) => !passed) ?? [];
    const blocked_by = [
      ...failed.map((check) => `failed: ${check.name}`),
      ...(isVerified || failed.length > 0 ? [] : ["no evidence for the current versions and configuration"]),
      ...offNeeds.map((need) => `needs ${need}`),
      ...(record.disabled_by_operator
        ? ["disabled by the operator"]
        : isVerified && !record.enabled
          ? ["not enabled yet"]
          : []),
    ];
    const enabled = record.enabled && offNeeds.length === 0;
    const next = isVerified ? this.#command("enable", offNeeds[0] ?? name) : this.#command("verify", name);
    const maturity = isVerified ? "Verified" : "Implemented";
    return {
      ...record,
      enabled,
      configured: true,
      maturity,
      pins: this.pins(name),
      blocked_by,
      next_command: enabled ? null : next,
    };
  }

  #command(verb: "verify" | "enable", name: CapabilityName): string {
    const { environment } = this.deployment;
    if (environment === "local") return `pantheon ${verb} ${name}`;
    return `pantheon ${verb} ${name} --env ${environment}${verb === "enable" ? " --authority-reviewed" : ""}`;
  }

  #enableSeal(name: CapabilityName): string {
    return this.#seal(`enabled ${this.configurationHash(name)}`);
  }

  #seal(text: string): string {
    return hmac(this.deployment.keys.get(SEAL_KEY), text);
  }
}
