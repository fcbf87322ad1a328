import ipaddr from "ipaddr.js";
import { ACCESS_SECRETS } from "../operator/deployed.ts";
import type { Plan } from "../plan/plan.ts";
import { missingSecrets } from "../plan/render.ts";

const HOME_NAME = /^[^.]+$|\.(localhost|local|internal|lan|home|home\.arpa|ts\.net)$/;

/** Whether Cloudflare could reach this without a tunnel, and without showing its credential on the way. */
function isPublicHttps(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  return (
    protocol === "https:" &&
    (ipaddr.isValid(host) ? ipaddr.process(host).range() === "unicast" : !HOME_NAME.test(host))
  );
}

/** All that rules a real deploy out. It needs no network. */
export function blockersOf(plan: Plan): string[] {
  const { environment, secret } = plan.deployment;
  const settings = plan.manifest.environments[environment];
  const unset = (["account", "domain", "access"] as const).filter((key) => !settings?.[key]);
  const secrets = [...missingSecrets(plan), ...Object.values(ACCESS_SECRETS).filter((name) => !secret(name))];
  const unreachable = plan.workers
    .flatMap(({ upstreams }) => upstreams)
    .filter(({ tunnel, url }) => !tunnel && !isPublicHttps(url));
  return [
    ...unset.map((key) => `Set environments.${environment}.${key} in the manifest.`),
    ...(plan.manifest.owner.email
      ? []
      : ["Set owner.email in the manifest: it is whom the console lets in."]),
    ...secrets.map((name) => `Put ${name} in secrets.${environment}.env.`),
    ...new Set(
      unreachable.map(({ key }) => `${key} is not a public https address, so it needs a \`tunnel\`.`),
    ),
    ...plan.blockers,
  ];
}
