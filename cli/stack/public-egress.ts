import type { LocalRuntime } from "../plan/worker-plan.ts";

// Redirects come back unfollowed, so that each step passes through here again.
const FORWARDER = `export default {
  fetch: (request, env) => (env[new URL(request.url).origin] ?? env.PUBLIC).fetch(request, { redirect: "manual" }),
};`;

/**
 * Confines a Worker's `fetch` to public addresses, judged after name resolution, and to these origins. Deployed,
 * Cloudflare does the same for any Worker without a tunnel. Miniflare takes a network only as a service binding,
 * which is why a helper Worker stands between.
 */
export function confineEgress({ options, addWorker }: LocalRuntime, allowedOrigins: string[]): void {
  const name = `${options.name}-egress`;
  const exceptions = allowedOrigins.map((origin) => {
    const { hostname, port } = new URL(origin);
    return [origin, { external: { address: `${hostname}:${port || 80}`, http: {} } }];
  });
  options.outboundService = name;
  addWorker({
    name,
    compatibilityDate: options.compatibilityDate,
    modules: true,
    script: FORWARDER,
    serviceBindings: {
      PUBLIC: { network: { allow: ["public"], tlsOptions: { trustBrowserCas: true } } },
      ...Object.fromEntries(exceptions),
    },
  });
}
