import { isPublic } from "../../shared/monitors/address.ts";
import { ACCESS_SECRETS } from "../operator/deployed.ts";
import type { Plan } from "../plan/plan.ts";
import { missingSecrets } from "../plan/render.ts";

/** Whether Cloudflare could reach this without a tunnel, and without showing its credential on the way. */
function isPublicHttps(address: string): boolean {
  const url = new URL(address);
  return url.protocol === "https:" && isPublic(url) && !url.hostname.endsWith(".ts.net");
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
