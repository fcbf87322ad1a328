import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import type { Result } from "../../shared/errors/result.ts";
import { shortName } from "../../shared/executor/address.ts";
import { type Connector, secretsOf, type Workload } from "../../shared/manifest/workloads.ts";
import { policiesOf } from "../../shared/policy/resolve.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import type { Offered } from "../../shared/tools/definition.ts";
import { mcpName } from "../../shared/tools/names.ts";
import { CliError, type Invocation } from "../command.ts";
import { manifestPath, secretsPath } from "../deployment/deployment.ts";
import { indent, progress, table } from "../terminal.ts";
import { requireWorkload } from "./choose.ts";
import { readClientFile } from "./client-file.ts";
import { ImportRecord } from "./import-record.ts";
import { ManifestEdit } from "./manifest-edit.ts";
import { connectorNameFor, toolNameFor } from "./names.ts";
import { NewSecrets } from "./new-secrets.ts";
import { LEFT_ALONE, type Survey, type Surveyor, surveyConnector, surveyServer } from "./survey.ts";

interface Imported {
  connector: string;
  added: string[];
  /** Tools that the user removed or turned off, by the upstream's names. */
  left_out: string[];
  /** Why the server was not taken. */
  skipped?: string;
  warning?: string;
}

type Surveys = [connector: string, survey: Result<Survey>][];

function surveyAll(file: string | undefined, surveyor: Surveyor): Promise<Surveys> {
  const connectors = Object.entries(surveyor.workload.connectors);
  if (file === undefined && connectors.length === 0)
    throw new CliError(
      `${surveyor.workloadName} has no connectors. Name a client's file, such as .mcp.json.`,
    );
  if (file === undefined)
    return Promise.all(
      connectors.map(async ([name, entry]) => [name, await surveyConnector(entry, surveyor)]),
    );

  const servers = [...readClientFile(file)];
  progress(`Starting or reaching each server in ${file}, to list its tools…`);
  const taken = new Set<string>();
  return Promise.all(
    servers.map(async ([written, server]) => {
      const name = connectorNameFor(written, taken);
      taken.add(name);
      return [name, server.ok ? await surveyServer(name, server.value, surveyor) : server];
    }),
  );
}

/** A hint is the server's own claim, so by itself it lets nothing run unasked. */
function entryOf(
  connector: string,
  { name, hint }: Offered,
  trustsHints: boolean,
): [entry: object, comment?: string] {
  const entry = { connector, name, risk: hint ?? "high" };
  if (hint === "low") return [entry, "review: the server says that this destroys nothing"];
  if (hint !== "read" || trustsHints) return [entry];
  return [
    { ...entry, decision: "ask" },
    "review: the server says that this only reads. If so, remove `decision`",
  ];
}

/** A file server that is given this folder hands the operator's keys to the agent. */
function opensDeployment({ args = [], env = {}, cwd = "." }: Connector, dir: string): boolean {
  const paths = [...args, ...Object.values(env)].filter((value) => typeof value === "string" && value !== "");
  return paths.some((path) => {
    const folder = resolve(
      dir,
      cwd,
      String(path)
        .replace(/^--?[\w-]+=/, "")
        .replace(/^~(?=\/|$)/, homedir()),
    );
    return !`${relative(folder, dir)}/`.startsWith("../");
  });
}

function describe(results: Imported[]): string {
  const rows = results.map(({ connector, added, left_out, skipped }) => {
    const omitted = left_out.length > 0 ? `; left out, as you chose: ${left_out.join(", ")}` : "";
    return [
      connector,
      skipped
        ? `skipped. ${skipped}`
        : `${added.length} tool${added.length === 1 ? "" : "s"} added${omitted}`,
    ];
  });
  return indent(table(rows));
}

export async function importTools(invocation: Invocation): Promise<void> {
  const deployment = await invocation.deployment();
  const { dir, environment, manifest } = deployment;
  const workloadName = invocation.option("workload");
  if (workloadName === undefined)
    throw new CliError(
      `Say whose tools these are with --workload. Use one of: ${Object.keys(manifest.workloads).join(", ")}.`,
    );
  requireWorkload(workloadName, Object.keys(manifest.workloads));
  const workload = manifest.workloads[workloadName] as Workload;
  const edit = new ManifestEdit(manifestPath(dir), workloadName);
  const [secrets, record] = [new NewSecrets(deployment), new ImportRecord(dir)];
  const surveys = await surveyAll(invocation.args[0], { dir, workloadName, workload, secrets, record });

  const policies = policiesOf(workload);
  const taken = new Set([...BUILT_IN_TOOLS.keys(), ...Object.keys(workload.tools)].map(mcpName));
  const results = surveys.map(([connector, survey]): Imported => {
    if (!survey.ok) return { connector, added: [], left_out: [], skipped: survey.message };
    const { entry, draft, offered, unwanted } = survey.value;
    const listed = new Set(
      policies.filter((policy) => policy.connector === connector).map((policy) => policy.upstreamName),
    );
    const names = offered.map(({ name }) => name);
    // Where the user wrote the entries, or the record is lost, whatever is missing may be missing on purpose.
    const declined = new Set([
      ...(record.seen(workloadName, connector) ?? (listed.size > 0 ? names : [])),
      ...unwanted,
    ]);
    record.add(workloadName, connector, names);
    if (draft) edit.add("connectors", connector, draft);

    const warning = opensDeployment(entry, dir)
      ? `${connector} is given a folder that holds this deployment and its keys. If it serves files, narrow that folder or move the deployment before you approve a call.`
      : undefined;
    const trustsHints = invocation.flag("trust-hints") && !warning;
    const unlisted = offered.filter(({ name }) => !listed.has(name));
    const added = unlisted
      .filter(({ name }) => !declined.has(name))
      .map((tool) => {
        const name = toolNameFor(
          entry.type === "executor" ? shortName(tool.name) : `${connector}.${tool.name}`,
          taken,
        );
        taken.add(mcpName(name));
        edit.add("tools", name, ...entryOf(connector, tool, trustsHints));
        return name;
      });
    return {
      connector,
      added,
      left_out: unlisted.map(({ name }) => name).filter((name) => declined.has(name)),
      warning,
    };
  });

  // Secrets first, so that a running `dev` never sees a manifest that names a missing one.
  const drafted = surveys.flatMap(([, survey]) =>
    survey.ok && survey.value.draft ? [survey.value.entry] : [],
  );
  const isChanged = drafted.length > 0 || results.some(({ added }) => added.length > 0);
  const text = isChanged ? edit.checked(environment) : undefined;
  const moved = secrets.save(drafted.flatMap(secretsOf));
  if (text) edit.save(text);
  if (surveys.some(([, survey]) => survey.ok)) record.save();

  const lines = [
    describe(results),
    ...results.flatMap(({ warning }) => (warning ? `Warning: ${warning}` : [])),
    ...(moved.length > 0 ? [`Secrets now in ${secretsPath(dir, environment)}: ${moved.join(", ")}.`] : []),
    isChanged
      ? `Review the new entries in ${manifestPath(dir)}, and delete those that ${workloadName} should not have.\nThen remove these servers from the agent's own configuration, or it can still go around the gateway.`
      : "The manifest is unchanged.",
  ];
  invocation.print({ workload: workloadName, connectors: results, secrets: moved }, reveal(lines.join("\n")));
  if (surveys.some(([, survey]) => !survey.ok && !LEFT_ALONE.includes(survey.reason))) invocation.fail();
}
