import { approvals } from "./approvals/section.tsx";
import { audit } from "./audit/section.ts";
import { broker } from "./broker/section.tsx";
import { channels } from "./channels/section.tsx";
import type { Section } from "./context.ts";
import { knowledge } from "./knowledge/section.tsx";
import { monitors } from "./monitors/section.tsx";
import { operations } from "./operations/section.ts";
import { tools } from "./tools/section.tsx";
import { transcripts } from "./transcripts/section.tsx";

/** In the order of the navigation. */
export const SECTIONS: Section[] = [
  approvals,
  knowledge,
  tools,
  transcripts,
  monitors,
  broker,
  channels,
  audit,
  operations,
];
