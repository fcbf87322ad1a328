import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, it, onTestFinished } from "vitest";
import { bundle, SETTINGS_MODULE } from "../../cli/plan/bundle.ts";
import { tempFolder } from "../support/cli.ts";

// Not a unit test: the test pool makes an alarm so slow that no step ends that soon.
it("finishes a job whose steps end in the millisecond in which their alarm rang", async () => {
  const contents = await bundle(join(import.meta.dirname, "../support/stepper-worker.ts"));
  const runtime = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      resourcePersistencePath: tempFolder(),
      compatibilityDate: "2026-08-15",
      modulesRoot: "/",
      modules: [
        { type: "ESModule", path: "/index.js", contents },
        { type: "Text", path: `/${SETTINGS_MODULE}`, contents: "{}" },
      ],
      compatibilityFlags: ["nodejs_compat"],
      durableObjects: { STEPPER: { className: "Stepper", useSQLite: true } },
    }),
  );
  onTestFinished(() => runtime.dispose());
  const stepsTaken = async (init) => (await fetch(await runtime.ready, init)).json();

  await stepsTaken({ method: "POST", body: "300" });

  await expect.poll(() => stepsTaken(), { interval: 200, timeout: 15_000 }).toBe(300);
});
