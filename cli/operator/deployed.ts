import { CONSOLE_TOKEN } from "../../shared/identity/logins.ts";
import { CliError } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { ConsoleClient } from "./console-client.ts";

/** The Access service token that takes the CLI as far as the console. The console token does the rest. */
export const ACCESS_SECRETS = {
  "cf-access-client-id": "ACCESS_CLIENT_ID",
  "cf-access-client-secret": "ACCESS_CLIENT_SECRET",
};

/** One label under the domain, which is as deep as a zone's free certificate reaches. */
export function hostnameOf({ manifest, environment }: Deployment, worker: string): string | undefined {
  const domain = manifest.environments[environment]?.domain;
  return domain && `${worker}${environment === "production" ? "" : `-${environment}`}.${domain}`;
}

export function deployedUrl(deployment: Deployment, worker: string): string {
  const hostname = hostnameOf(deployment, worker);
  if (!hostname) throw new CliError(`Set environments.${deployment.environment}.domain in the manifest.`);
  return `https://${hostname}`;
}

export function deployedConsole(deployment: Deployment): ConsoleClient {
  const { environment, keys } = deployment;
  const token = keys.peek(CONSOLE_TOKEN);
  if (!token)
    throw new CliError(
      `This command needs a running stack. Run \`pantheon deploy --env ${environment}\` first.`,
    );
  const headers: Record<string, string> = { authorization: `Bearer ${token}` };
  for (const [header, name] of Object.entries(ACCESS_SECRETS)) {
    const value = deployment.secret(name);
    if (!value)
      throw new CliError(`Put ${name}, from an Access service token, in secrets.${environment}.env.`);
    headers[header] = value;
  }
  return new ConsoleClient(deployedUrl(deployment, "console"), headers);
}
