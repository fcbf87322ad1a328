import { openForge } from "../../../shared/broker/forges/open.ts";
import type { Component, ForgeSettings, ReleaseSource } from "../../../shared/broker/settings.ts";
import { probeApplication, type Target } from "../../../shared/broker/updates/health.ts";
import { parseImage } from "../../../shared/broker/updates/image.ts";
import type { Pin } from "../../../shared/broker/updates/pin.ts";
import { resolveDigest } from "../../../shared/broker/updates/registry.ts";
import {
  type Candidate,
  type Channel,
  candidatesOf,
  isSameVersion,
  newestAfter,
  parseVersion,
  versionOfTag,
} from "../../../shared/broker/updates/versions.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import type { Office } from "../office.ts";

const MAX_NOTES_LENGTH = 20_000;

interface Found {
  version: string;
  /** Absent if nothing is newer. */
  change?: { from: Target; to: Target; notes: string };
}

/** For a pin that is only a digest: the manifest's version, if that release does have this digest. */
async function attestedVersion(
  { settings, env }: Office,
  { pin, registry, image }: Component,
  candidates: Candidate[],
  digest: string | undefined,
): Promise<string | undefined> {
  const [version = ""] = (settings.pins[pin] ?? "").split("@");
  const release = candidates.find((candidate) => isSameVersion(candidate.version, version));
  const resolved = release && (await resolveDigest(registry, env, image, release.imageTag));
  return resolved?.ok && resolved.value === digest ? release?.version : undefined;
}

/** Finds out which version runs, and which release follows it. It only reads. */
export async function findRelease(
  office: Office,
  component: Component,
  source: ReleaseSource,
  pin: Pin,
  channel: Channel,
): Promise<Result<Found>> {
  const { settings, env } = office;
  const { name, variable, image, registry, health } = component;
  const [releases, probed] = await Promise.all([
    openForge(settings.forges[source.forge] as ForgeSettings, source.repository, env).releases(),
    health.probe && probeApplication(health.probe, env),
  ]);
  const candidates = candidatesOf(releases, source);
  if (candidates.length === 0)
    return refuse(
      "conflict",
      "no_releases",
      `${name}'s source lists no release whose tag is a version. Check \`tag_prefix\`.`,
    );

  const { tag, digest } = parseImage(pin.image) ?? {};
  const tagged = tag && versionOfTag(tag, candidates, source);
  const running = [probed?.ok ? probed.value.version : undefined, tagged].flatMap((text) =>
    text && parseVersion(text) ? text.replace(/^v/i, "") : [],
  );
  const version = running[0] ?? (await attestedVersion(office, component, candidates, digest));
  // A tag like `latest` may have moved, so there would be no going back to it.
  if (!version || (!digest && !tagged))
    return refuse(
      "conflict",
      "pin_unreadable",
      `${name} is not pinned to a known version. Set ${variable} to a release's tag.`,
    );

  const release = newestAfter([version, ...running], candidates, channel);
  if (!release) return ok({ version });
  const [old, next] = await Promise.all([
    digest ? ok(digest) : resolveDigest(registry, env, image, tag ?? ""),
    resolveDigest(registry, env, image, release.imageTag),
  ]);
  if (!old.ok) return old;
  if (!next.ok) return next;
  if (old.value === next.value) return ok({ version });
  const from = { ...pin, version, image: digest ? pin.image : `${pin.image}@${old.value}` };
  const to = { ...pin, version: release.version, image: `${image}:${release.imageTag}@${next.value}` };
  return ok({
    version,
    change: { from, to, notes: release.notes.slice(0, MAX_NOTES_LENGTH).toWellFormed() },
  });
}
