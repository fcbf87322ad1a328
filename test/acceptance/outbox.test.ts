import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startLoneWorker } from "../support/lone-worker.ts";

// Not a unit test: the test pool makes an alarm so slow that no step ends that soon.
it("finishes a job whose steps end in the millisecond in which their alarm rang", async () => {
  const { url, stop } = await startLoneWorker(
    join(import.meta.dirname, "../support/stepper-worker.ts"),
    "Stepper",
  );
  onTestFinished(stop);
  const stepsTaken = async (init) => (await fetch(url, init)).json();

  await stepsTaken({ method: "POST", body: "300" });

  await expect.poll(() => stepsTaken(), { interval: 200, timeout: 60_000 }).toBe(300);
});
