import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { validate } from "../../shared/errors/validate.ts";
import { Connector, type Workload } from "../../shared/manifest/workloads.ts";
import { IS_EXECUTOR } from "../../shared/mcp/connector.ts";
import { NOT_MCP, REDIRECTED, WRONG_CREDENTIAL } from "../../shared/mcp/wire.ts";
import type { Offered } from "../../shared/tools/definition.ts";
import type { ClientServer } from "./client-file.ts";
import { type ConnectorInput, connectorDraft } from "./connector-draft.ts";
import { discover } from "./discover.ts";
import { type ImportRecord, RECORD_FILE } from "./import-record.ts";
import type { NewSecrets } from "./new-secrets.ts";

const IN_EXECUTOR = 'put it in an Executor (docs/tools.md, "Deploying local and OAuth servers")';

/** Reasons that are the user's own choice, and so no failure of the import. */
export const LEFT_ALONE = ["turned_off", "removed", "is_heimdall"];

export interface Surveyor {
  dir: string;
  workloadName: string;
  workload: Workload;
  secrets: NewSecrets;
  record: ImportRecord;
}

/** What one server offers, and how the manifest reaches it. */
export interface Survey {
  entry: Connector;
  /** What to write, if the manifest does not have the connector yet. */
  draft?: ConnectorInput;
  offered: Offered[];
  /** The tools that the client's file turns off. */
  unwanted: string[];
}

function matches(patterns: string[], name: string): boolean {
  const escaped = (pattern: string): string =>
    pattern
      .replace(/[^\w*?]/g, "\\$&")
      .replaceAll("?", ".")
      .replace(/\*+/g, ".*");
  return patterns.some((pattern) => new RegExp(`^${escaped(pattern)}$`, "s").test(name));
}

function targetOf({ url, command, args = [] }: Connector): string {
  return url
    ? url.replace(/\/+$/, "")
    : JSON.stringify([command, args.filter((value) => typeof value === "string")]);
}

export async function surveyConnector(entry: Connector, { dir, secrets }: Surveyor): Promise<Result<Survey>> {
  const offered = await discover(entry, { dir, secret: (name) => secrets.get(name) });
  return offered.ok ? ok({ entry, offered: offered.value, unwanted: [] }) : offered;
}

/** Tries the entry as it was written, and then as the server's answer shows that it should have been. */
async function surveyDraft(
  draft: ConnectorInput,
  surveyor: Surveyor,
  mayAmend = true,
): Promise<Result<Survey>> {
  const entry = validate(Connector, draft);
  if (!entry.ok) return entry;
  const survey = await surveyConnector(entry.value, surveyor);
  if (survey.ok) return ok({ ...survey.value, draft });

  const { url, secret_path, ...rest } = draft;
  if (mayAmend && url && survey === IS_EXECUTOR)
    return surveyDraft({ ...rest, type: "executor", url }, surveyor, false);
  if (mayAmend && url && !secret_path && survey === REDIRECTED)
    return surveyDraft({ ...draft, url: url.endsWith("/") ? url.slice(0, -1) : `${url}/` }, surveyor, false);
  if (survey === WRONG_CREDENTIAL)
    return { ...survey, message: `It refused the credential. If it needs OAuth, ${IN_EXECUTOR}.` };
  if (survey === NOT_MCP || survey.reason === "http_405")
    return {
      ...survey,
      message: `It does not speak Streamable HTTP there. If it has only the old SSE transport, ${IN_EXECUTOR}.`,
    };
  return survey;
}

/** One server of a client's file, which is to become the connector `name`. */
export async function surveyServer(
  name: string,
  server: ClientServer,
  surveyor: Surveyor,
): Promise<Result<Survey>> {
  const { dir, workloadName, workload, secrets, record } = surveyor;
  const existing = Object.hasOwn(workload.connectors, name) ? workload.connectors[name] : undefined;
  if (!existing && record.seen(workloadName, name))
    return refuse(
      "conflict",
      "removed",
      `You removed it after an earlier import. To bring it back, delete ${workloadName}/${name} from ${RECORD_FILE}.`,
    );

  const draft = connectorDraft(server, dir, (label, value) =>
    secrets.keep([workloadName, name, label], value),
  );
  const drafted = Connector.safeParse(draft).data;
  if (existing && existing.type !== "executor" && drafted && targetOf(drafted) !== targetOf(existing))
    return refuse(
      "conflict",
      "name_taken",
      `The connector ${name} already exists and points elsewhere. Rename one of them.`,
    );
  const survey = await (existing ? surveyConnector(existing, surveyor) : surveyDraft(draft, surveyor));
  if (!survey.ok) return survey;

  const { include, exclude } = server;
  const names = survey.value.offered.map((tool) => tool.name);
  return ok({
    ...survey.value,
    unwanted: names.filter((tool) => matches(exclude, tool) || (include && !matches(include, tool))),
  });
}
