import * as z from "zod";
import type { BrokerTool } from "../tools.ts";
import { MAX_FILE_BYTES, ScopeRequest } from "./session.ts";

const MAX_FILES_PER_COMMIT = 10;

const BySession = z.strictObject({ session_id: z.string().max(100) });
const Service = z.string().max(100).describe("A component's name");

const File = z.strictObject({
  path: z.string(),
  content: z
    .string()
    .refine((text) => Buffer.byteLength(text) <= MAX_FILE_BYTES, `a file has at most ${MAX_FILE_BYTES} bytes`)
    .refine((text) => !text.includes("\0"), "only text can be committed")
    .nullable()
    .describe("The whole new text, or null to delete the file"),
});

/** The owner has approved the scope, so what stays within it does not ask again. */
const WITHIN_SCOPE = { risk: "low", decision: "allow" } as const;

export const MAINTENANCE_TOOLS = {
  "maintenance.diagnose": {
    description: "Gives a component's container state, version and health checks. It needs no session.",
    input: z.strictObject({ service: Service }),
    risk: "read",
  },
  "maintenance.propose": {
    description:
      "Proposes a scope for changing a repository. It allows nothing until maintenance.start is approved, and cannot be widened afterwards.",
    input: ScopeRequest,
    risk: "read",
  },
  "maintenance.start": {
    description: "Asks the owner to approve a proposed scope.",
    input: BySession,
    risk: "high",
    prepared: true,
  },
  "maintenance.status": {
    description: "Gives a session's state, what it has used, and its pull request. It costs no action.",
    input: BySession,
    risk: "read",
  },
  "maintenance.logs": {
    description: "Gives the last lines that one of the scope's services has logged, with secrets removed.",
    input: BySession.extend({ service: Service, lines: z.int().min(1).max(500).default(100) }),
    risk: "read",
  },
  "maintenance.branch": {
    description: "Creates the session's one branch, from the tip of the base branch.",
    input: BySession,
    ...WITHIN_SCOPE,
  },
  "maintenance.read": {
    description: "Reads a file within the scope, or lists a folder whose path ends in a slash.",
    input: BySession.extend({ path: z.string() }),
    risk: "read",
  },
  "maintenance.commit": {
    description: "Commits whole files within the scope to the session's branch, which starts CI.",
    input: BySession.extend({
      message: z.string().trim().min(1).max(2000),
      files: z.array(File).min(1).max(MAX_FILES_PER_COMMIT),
    }),
    ...WITHIN_SCOPE,
  },
  "maintenance.checks": {
    description: "Gives the required checks on the branch's last commit. Each call costs an action.",
    input: BySession,
    risk: "read",
  },
  "maintenance.pull_request": {
    description: "Opens the session's pull request.",
    input: BySession.extend({
      title: z.string().trim().min(1).max(200),
      body: z.string().max(10_000).default(""),
    }),
    ...WITHIN_SCOPE,
  },
  "maintenance.merge": {
    description: "Asks the owner to merge the session's pull request, once its required checks have passed.",
    input: BySession,
    risk: "high",
    prepared: true,
  },
  "maintenance.deploy": {
    description:
      "Asks the owner to deploy the merged commit. It rolls back if unhealthy. Follow it with maintenance.status.",
    input: BySession,
    risk: "high",
    prepared: true,
  },
  "maintenance.finish": {
    description:
      "Ends a session. Its pull request can still be merged and deployed, each with its own approval.",
    input: BySession,
    ...WITHIN_SCOPE,
  },
} satisfies Record<string, BrokerTool>;
