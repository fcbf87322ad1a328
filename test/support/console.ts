import { statePath } from "../../cli/files.ts";
import { Canary } from "../../cli/gates/canary.ts";
import { render } from "../../cli/plan/render.ts";
import { miniflareOptionsOf } from "../../cli/stack/miniflare-options.ts";
import { portsOf } from "../../cli/stack/ports.ts";
import { freshDeployment } from "./deployment.ts";

/** Two workloads whose writes land at one server that counts them. */
export async function mailDeployment() {
  const mail = await new Canary({ "ody-token": "ody", "muninn-token": "muninn" }).start();
  mail.tools.set("free", { ...mail.tools.get("write"), inputSchema: { type: "object" } });
  const workload = (secret) => ({
    rate_limit: "10000/m",
    connectors: {
      mail: { type: "mcp", url: mail.url, secret },
      slow: { type: "mcp", url: mail.url, secret, timeout: "1s" },
    },
    tools: {
      "mail.send": { connector: "mail", name: "free" },
      "mail.read": { connector: "mail", name: "echo", risk: "read" },
      "mail.signal": { connector: "mail", name: "write", approve_via: ["signal"] },
      "rent.pay": { connector: "slow", name: "hang", risk: "low", decision: "allow" },
    },
  });
  const workloads = {
    ody: workload("ODY_TOKEN"),
    muninn: workload("MUNINN_TOKEN"),
  };
  const secrets = { ODY_TOKEN: "ody-token", MUNINN_TOKEN: "muninn-token" };
  const stack = await freshDeployment({ workloads }, { secrets });
  return { stack, mail, dispose: () => Promise.all([stack.dispose(), mail.stop()]) };
}

/** Leaves nothing waiting for the owner. */
export async function clearQueue(stack) {
  for (const { approval_id, state } of await stack.api.approvals()) {
    const path = `/api/approvals/${approval_id}`;
    if (state === "pending") await stack.api.post(`${path}/decision`, { decision: "deny" });
    if (state === "unknown") await stack.api.post(`${path}/resolution`, { resolution: "ran" });
  }
}

const OUTAGE = `
import { WorkerEntrypoint } from "cloudflare:workers";
export class Throws extends WorkerEntrypoint {}
export class Hangs extends WorkerEntrypoint {}
for (const method of ["approvals", "status", "detail", "decide"]) {
  Hangs.prototype[method] = () => scheduler.wait(60_000);
}
export default {};`;

/**
 * Until the stack is started again, each of the console's bindings for which `faultOf` gives "Throws" or
 * "Hangs" leads to a Worker that does just that.
 */
export async function breakBindings(stack, faultOf) {
  const { plan, miniflare } = stack.stack;
  plan.worker("console").localSetUps.push(({ options, addWorker }) => {
    addWorker({
      name: "outage",
      modules: true,
      script: OUTAGE,
      compatibilityDate: options.compatibilityDate,
    });
    for (const binding of Object.keys(options.serviceBindings)) {
      const entrypoint = faultOf(binding);
      if (entrypoint) options.serviceBindings[binding] = { name: "outage", entrypoint };
    }
  });
  const runtime = {
    ports: portsOf(stack.dir, Number(new URL(stack.api.url).port), Object.keys(plan.manifest.workloads)),
    persistPath: statePath(stack.dir, "state"),
    log: (line) => stack.logs.push(line),
    onStop: () => {},
  };
  await miniflare.setOptions(await miniflareOptionsOf(render(plan), runtime));
}
