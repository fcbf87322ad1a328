import * as z from "zod";
import { CONTRACT_NAMES } from "../gates/capabilities.ts";
import { auditFields } from "./audit.ts";
import { brokerFields } from "./broker.ts";
import { channelFields } from "./channels.ts";
import { Name, Quoted } from "./fields.ts";
import { knowledgeFields } from "./knowledge.ts";
import { monitorFields } from "./monitors.ts";
import { transcriptFields } from "./transcripts.ts";
import { Workload } from "./workloads.ts";

/** `dev` has 32 ports, and a Worker may call 32 others in one request. */
const MAX_WORKLOADS = 24;

export const EnvironmentSettings = z.object({
  account: Quoted.optional().describe("The Cloudflare account id"),
  domain: z.hostname().optional().describe("A zone of that account; each public Worker gets a name under it"),
  access: z.strictObject({ team: z.string().regex(/^[\w-]+$/), aud: Quoted }).optional(),
});

export const Manifest = z.strictObject({
  schema: z.literal("pantheon.deployment.v1"),
  components: z.record(z.string(), Quoted).default({}).describe("The pinned version of each upstream in use"),
  contracts: z.partialRecord(z.enum(CONTRACT_NAMES), z.literal("v1")).default({}),
  owner: z.strictObject({
    id: z.string().min(1),
    email: z.email().toLowerCase().optional(),
    signal: z.guid("use the account's UUID, which `pantheon pair` finds").toLowerCase().optional(),
  }),
  environments: z
    .record(Name, EnvironmentSettings.loose())
    .default({})
    .describe("Any other key of an environment overrides the same key of the manifest"),
  ...knowledgeFields,
  ...channelFields,
  ...transcriptFields,
  ...monitorFields,
  ...brokerFields,
  ...auditFields,
  workloads: z.record(Name, Workload).refine((workloads) => {
    const count = Object.keys(workloads).length;
    return count >= 1 && count <= MAX_WORKLOADS;
  }, `list from 1 to ${MAX_WORKLOADS} workloads`),
});

export type Manifest = z.output<typeof Manifest>;
export type ManifestInput = z.input<typeof Manifest>;
