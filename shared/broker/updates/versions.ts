import gt from "semver/functions/gt.js";
import valid from "semver/functions/valid.js";
import type { Release } from "../forges/forge.ts";
import type { ReleaseSource } from "../settings.ts";

export const CHANNELS = ["stable", "prerelease"] as const;
export type Channel = (typeof CHANNELS)[number];

const VERSION =
  /^v?(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?(?:(?:-|(?=[a-z]))([\da-z.-]{1,64}))?(?:\+[\w.-]{1,64})?$/i;
const DATED = /^v?20\d\d\./i;
const VERSION_IN_TITLE = /(?<![\w.])v?(?!20\d\d\.)(\d+\.\d+\.\d+(?:-[\w.]+)?)(?![\w.])/;

/** In a form that semver orders rightly: `v1.2` is 1.2.0, and `rc10` is `rc.10`, which follows `rc.9`. */
export function parseVersion(text: string): string | undefined {
  const [, major, minor, patch = "0", suffix] = VERSION.exec(text.trim()) ?? [];
  if (!major) return undefined;
  const parts = suffix?.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
  const prerelease = parts.map((part) => part.replace(/^0+(?=\d)/, "")).join(".");
  return (
    valid(`${Number(major)}.${Number(minor)}.${Number(patch)}${prerelease && `-${prerelease}`}`) ?? undefined
  );
}

export function isSameVersion(left: string, right: string): boolean {
  return (parseVersion(left) ?? left) === (parseVersion(right) ?? right);
}

/** For two versions of one scheme. */
export function isNewer(version: string, than: string): boolean {
  const [left, right] = [parseVersion(version), parseVersion(than)];
  return left !== undefined && right !== undefined && gt(left, right);
}

export interface Candidate {
  version: string;
  imageTag: string;
  isPrerelease: boolean;
  publishedAtMs: number;
  notes: string;
}

type Naming = Pick<ReleaseSource, "tagPrefix" | "imageTag">;

/** Hermes tagged 0.19.0 as `v2026.7.20`, and named the version that it reports only in the release's title. */
export function candidatesOf(releases: Release[], { tagPrefix, imageTag }: Naming): Candidate[] {
  return releases.flatMap(({ tag_name, name, draft, prerelease, published_at, body }) => {
    if (draft || !tag_name.startsWith(tagPrefix)) return [];
    const tag = tag_name.slice(tagPrefix.length);
    const titled = DATED.test(tag) ? VERSION_IN_TITLE.exec(name ?? "")?.[1] : undefined;
    const version = titled ?? tag.replace(/^v/i, "");
    const parsed = parseVersion(version);
    if (!parsed) return [];
    return {
      version,
      imageTag: imageTag.replace(/\{(tag|version)\}/, (_, part) => (part === "tag" ? tag : version)),
      isPrerelease: prerelease || parsed.includes("-"),
      publishedAtMs: Date.parse(published_at ?? ""),
      notes: body ?? "",
    };
  });
}

export function versionOfTag(tag: string, candidates: Candidate[], { imageTag }: Naming): string | undefined {
  const released = candidates.find((candidate) => candidate.imageTag === tag);
  if (released) return released.version;
  const [before = "", after = ""] = imageTag.split(/\{\w+\}/);
  if (!tag.startsWith(before) || !tag.endsWith(after)) return undefined;
  const version = tag.slice(before.length, tag.length - after.length).replace(/^v/i, "");
  return parseVersion(version) && version;
}

/** Dates and semantic versions do not compare as numbers. The scheme that a project took up later is the newer. */
function follows(candidate: Candidate, version: string, all: Candidate[]): boolean {
  const isDated = DATED.test(candidate.version);
  if (isDated === DATED.test(version)) return isNewer(candidate.version, version);
  const since = (dated: boolean): number =>
    Math.min(...all.filter((one) => DATED.test(one.version) === dated).map((one) => one.publishedAtMs));
  if (since(!isDated) !== Infinity) return since(isDated) > since(!isDated);
  // The other scheme has left the list. Only a date says anything more, and doubt means no.
  const [year = 0, month = 1, day = 1] = version.split(/\D+/).filter(Boolean).map(Number);
  return !isDated && candidate.publishedAtMs > Date.UTC(year, month - 1, day + 1);
}

/** The highest release of the channel that is newer than everything that `running` says runs now. */
export function newestAfter(running: string[], all: Candidate[], channel: Channel): Candidate | undefined {
  let newest: Candidate | undefined;
  for (const candidate of all) {
    if (candidate.isPrerelease && channel === "stable") continue;
    const floor = newest ? [...running, newest.version] : running;
    if (floor.every((version) => follows(candidate, version, all))) newest = candidate;
  }
  return newest;
}
