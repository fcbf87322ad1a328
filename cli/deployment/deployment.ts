import { existsSync } from "node:fs";
import { join } from "node:path";
import { suggest } from "../../shared/manifest/suggest.ts";
import { CliError } from "../command.ts";
import { readText } from "../files.ts";
import { Keys, readEnvFile } from "./keys.ts";
import { type ParsedManifest, parseManifest } from "./manifest-file.ts";

/** A deployment folder, as one environment sees it. */
export interface Deployment extends ParsedManifest {
  dir: string;
  environment: string;
  keys: Keys;
  /** One of the user's secrets: from the secrets file, or else the process environment. */
  secret(name: string): string | undefined;
}

export function manifestPath(dir: string): string {
  return join(dir, "pantheon.yaml");
}

export function secretsPath(dir: string, environment: string): string {
  return join(dir, `secrets.${environment}.env`);
}

export function loadDeployment(dir: string, environment: string): Deployment {
  const path = manifestPath(dir);
  if (!existsSync(path))
    throw new CliError(`There is no ${path}. Run \`pantheon init\`, or name the folder with --dir.`);
  const parsed = parseManifest(readText(path), path, environment);
  const environments = ["local", ...Object.keys(parsed.manifest.environments)];
  if (!environments.includes(environment)) {
    throw new CliError(`${path} has no environment "${environment}". ${suggest(environment, environments)}`);
  }
  const secrets = readEnvFile(secretsPath(dir, environment));
  const secret = (name: string): string | undefined => secrets[name] || process.env[name] || undefined;
  return { ...parsed, dir, environment, keys: new Keys(dir, environment), secret };
}
