import { approvals } from "./approvals/section.ts";
import { audit } from "./audit/section.ts";
import { broker } from "./broker/section.tsx";
import { channels } from "./channels/section.tsx";
import type { Section } from "./context.ts";
import { frame } from "./frame/section.ts";
import { health } from "./health/section.tsx";
import { history } from "./history/section.tsx";
import { homeOf } from "./home/section.tsx";
import { knowledge } from "./knowledge/section.tsx";
import { monitors } from "./monitors/section.tsx";
import { operations } from "./operations/section.ts";
import { tools } from "./tools/section.tsx";
import { transcripts } from "./transcripts/section.tsx";

/** In the order of the navigation. */
const SUBJECTS: Section[] = [
  approvals,
  history,
  health,
  knowledge,
  tools,
  transcripts,
  monitors,
  broker,
  channels,
  audit,
  operations,
];

export const SECTIONS: Section[] = [frame, homeOf(SUBJECTS), ...SUBJECTS];
