import { afterAll, beforeAll, expect, it } from "vitest";
import { SignalStandIn } from "../stand-ins/signal.ts";
import { freshDeployment } from "../support/deployment.ts";

let stack, signal;

beforeAll(async () => {
  signal = await new SignalStandIn().start();
  stack = await freshDeployment({
    ...signal.manifest(),
    workloads: { ody: { tools: { "owner.notify": {} } } },
  });
});

afterAll(() => Promise.all([stack.dispose(), signal.stop()]));

it("passes a workload's message on under its name", async () => {
  await stack.agent("ody").call("owner.notify", { text: "The boiler is fixed." });

  expect(await signal.message("boiler")).toMatch(/^Message from ody.*\n> The boiler is fixed\.$/);
  expect((await stack.api.get("/api/notices")).notices).toHaveLength(1);
});
