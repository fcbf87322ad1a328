const MAX_PATH_LENGTH = 300;

/** No wildcard, escape, control or invisible character, and no edge that a file system would trim. */
const SEGMENT = /^(?! )[\p{L}\p{M}\p{N} ._+@=,()-]+(?<![ .])$/u;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;

/** Whoever writes these decides what "the checks passed" means, or what the owner is shown. */
const CI =
  /^(\.(github|gitea|forgejo|gitlab|circleci|buildkite|ci|woodpecker|drone|tekton|semaphore|teamcity|husky)|\.(gitlab-ci|woodpecker|drone|travis|cirrus|pre-commit-config)\..*|(azure|bitbucket)-pipelines\.ya?ml|\.?appveyor\.ya?ml|cloudbuild\..*|jenkinsfile.*|codeowners|\.gitmodules|\.gitattributes)$/i;

const SECRETS =
  /^(\.env(\..*|rc)?|.*\.(env|pem|key|p12|pfx|jks|age|gpg|kdbx|tfvars|tfstate)|\.?secrets?(\..*)?|\.?credentials(\..*)?|id_(rsa|dsa|ecdsa|ed25519).*|\.(ssh|netrc|npmrc|pypirc|htpasswd|dev\.vars|git-credentials))$/i;

/** An assistant that could edit these could widen its own authority. */
const OWN = /^(pantheon\.ya?ml|\.pantheon)$/i;

function segmentsOf(path: string): string[] {
  return path.replace(/\/$/, "").split("/");
}

/** Why this is not one plain path within a repository, if it is not. A folder ends in a slash. */
export function pathProblem(path: string): string | undefined {
  if (path.length > MAX_PATH_LENGTH) return `a path has at most ${MAX_PATH_LENGTH} characters`;
  const isPlain = (segment: string): boolean =>
    SEGMENT.test(segment) && !INVISIBLE.test(segment) && segment.toLowerCase() !== ".git";
  return segmentsOf(path).every(isPlain)
    ? undefined
    : "write a path from the repository's root, like config/app.yaml or config/, without wildcards, `..` or `.git`";
}

export function covers(entries: string[], path: string): boolean {
  return entries.some((entry) => path === entry || (entry.endsWith("/") && path.startsWith(entry)));
}

/** What no scope can allow. It holds at any depth and in any letter case. */
export function forbidden(
  path: string,
  access: "read" | "write",
  alsoProtected: string[],
): string | undefined {
  const segments = segmentsOf(path.normalize("NFKC"));
  if (segments.some((segment) => SECRETS.test(segment))) return "secrets are not on offer";
  if (segments.some((segment) => OWN.test(segment))) return "Pantheon's own configuration is not on offer";
  if (access === "read") return undefined;
  if (segments.some((segment) => CI.test(segment))) return "CI definitions are never writable";
  const asFolder = (text: string): string => `${segmentsOf(text.normalize("NFKC")).join("/")}/`.toLowerCase();
  return covers(alsoProtected.map(asFolder), asFolder(path)) ? "the manifest protects it" : undefined;
}
