import { CAPABILITY_NAMES, OPTIONAL_CAPABILITIES } from "../../shared/gates/capabilities.ts";
import type { CapabilityStatus } from "../../shared/gates/readiness.ts";
import type { Command } from "../command.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { movedPins } from "../gates/moved-pins.ts";
import { blankRecord } from "../gates/readiness-files.ts";
import { table } from "../terminal.ts";

const OPTIONAL: CapabilityStatus[] = Object.entries(OPTIONAL_CAPABILITIES).map(([name, gate]) => ({
  ...blankRecord(name),
  classification: "optional-experimental",
  configured: false,
  maturity: "Reference design",
  pins: {},
  gate,
  blocked_by: ["not built"],
  next_command: null,
}));

function rowsOf({
  contract,
  enabled,
  maturity,
  pins,
  acceptance_evidence,
  gate,
  blocked_by,
  next_command,
  known_gaps,
}: CapabilityStatus): string[][] {
  const notes = [
    ...Object.entries(pins).map(([component, pin]) => `pin: ${component} ${pin}`),
    ...acceptance_evidence,
    ...(gate ? [`gate: ${gate}`] : blocked_by),
    ...known_gaps.map((gap) => `gap: ${gap}`),
    ...(next_command ? [`next: ${next_command}`] : []),
  ];
  return notes.map((note, line) =>
    line === 0 ? [contract, enabled ? "on" : "off", maturity, note] : ["", "", "", note],
  );
}

export default {
  usage: "",
  summary: "Show each capability, its evidence and what blocks it",
  async run(invocation) {
    const gates = await Gatebook.open(await invocation.deployment());
    const moved = await movedPins(gates, invocation);
    const configured = gates.statuses().map((status) => {
      const newer = Object.entries(moved).filter(([component]) => component in status.pins);
      return newer.length === 0
        ? status
        : {
            ...status,
            pins: { ...status.pins, ...Object.fromEntries(newer) },
            next_command: "pantheon verify",
          };
    });
    const capabilities = [...configured, ...OPTIONAL];
    const unconfigured = CAPABILITY_NAMES.filter(
      (name) => !configured.some(({ contract }) => contract === name),
    );
    const notes = [
      ...Object.entries(moved).map(
        ([component, pin]) => `An update moved ${component} to ${pin}. \`pantheon verify\` records that.`,
      ),
      ...(unconfigured.length > 0 ? [`Not configured: ${unconfigured.join(", ")}`] : []),
    ];
    invocation.print(
      { capabilities, moved_pins: moved },
      [table(capabilities.flatMap(rowsOf)), "", ...notes].join("\n"),
    );
  },
} satisfies Command;
