import { existsSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod";
import {
  CAPABILITY_NAMES,
  type CapabilityName,
  OPTIONAL_CAPABILITIES,
} from "../../shared/gates/capabilities.ts";
import { Evidence, Readiness } from "../../shared/gates/readiness.ts";
import { suggest } from "../../shared/manifest/suggest.ts";
import { CliError } from "../command.ts";
import { readText, writeWhole } from "../files.ts";

export function capabilityNamed(name: string): CapabilityName {
  if (Object.hasOwn(OPTIONAL_CAPABILITIES, name))
    throw new CliError(`${name} is a reference design. It is not built, so it is always off.`);
  const known = CAPABILITY_NAMES.find((candidate) => candidate === name.toLowerCase());
  if (!known) throw new CliError(`There is no capability "${name}". ${suggest(name, CAPABILITY_NAMES)}`);
  return known;
}

export function blankRecord(contract: string): Readiness {
  return {
    schema: "pantheon.integration-readiness.v1",
    contract,
    contract_version: "v1",
    classification: "pantheon-custom-adapter",
    upstream: { product: "none", version: "none" },
    implementation_reference: "none",
    enabled: false,
    authority_reviewed: false,
    failure_behavior_tested: false,
    restart_tested: false,
    acceptance_evidence: [],
    known_gaps: [],
    last_reviewed_at: null,
  };
}

function read<Value>(path: string, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.parse(JSON.parse(readText(path)));
  } catch {
    return undefined;
  }
}

function write(path: string, value: object): void {
  writeWhole(path, `${JSON.stringify(value, null, 2)}\n`, 0o644);
}

/** `DIR/readiness/<env>/`: one record for each capability, and its evidence for each configuration. */
export class ReadinessFiles {
  readonly folder: string;

  constructor(dir: string, environment: string) {
    this.folder = join(dir, "readiness", environment);
  }

  /** A record that cannot be read may have been the operator's "no", so it counts as one. */
  record(name: string): Readiness | undefined {
    const path = join(this.folder, `${name}.json`);
    return existsSync(path)
      ? (read(path, Readiness) ?? { ...blankRecord(name), disabled_by_operator: true })
      : undefined;
  }

  saveRecord(record: Readiness): void {
    write(join(this.folder, `${record.contract}.json`), record);
  }

  /** It needs no manifest, so that it works even when the manifest is broken. */
  disable(name: CapabilityName): void {
    this.saveRecord({
      ...(this.record(name) ?? blankRecord(name)),
      enabled: false,
      seal: undefined,
      disabled_by_operator: true,
    });
  }

  evidenceReference(name: string, configurationHash: string): string {
    return `evidence/${name}-${configurationHash.slice(0, 16)}.json`;
  }

  evidence(name: string, configurationHash: string): Evidence | undefined {
    return read(join(this.folder, this.evidenceReference(name, configurationHash)), Evidence);
  }

  saveEvidence(evidence: Evidence): void {
    write(
      join(this.folder, this.evidenceReference(evidence.capability, evidence.configuration_hash)),
      evidence,
    );
  }
}
