import { mkdirSync, watch } from "node:fs";
import { basename } from "node:path";
import { hashJson } from "../../shared/crypto/hash.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import { type Deployment, loadDeployment, manifestPath, secretsPath } from "../deployment/deployment.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { ReadinessFiles } from "../gates/readiness-files.ts";
import { verifyHarmless } from "../gates/verify.ts";
import { takeDevLock } from "../operator/dev-lock.ts";
import { progress } from "../terminal.ts";
import { Stack, type StackOptions } from "./stack.ts";

/** Editors save in several steps. */
const SETTLE_MS = 150;
const DRAIN_LIMIT_MS = 60 * SECOND_MS;

/** All that a running stack was started from. */
function fingerprintOf({ plan }: Stack): string {
  return hashJson([
    plan.manifest,
    plan.options.capabilities,
    plan.workers.map(({ secrets }) => [...secrets]),
  ]);
}

/** Keeps a local stack running, and in step with the manifest, the secrets and the gates. */
export class DevServer {
  readonly #dir: string;
  readonly #options: StackOptions;
  #stack: Stack | undefined;
  #reloads: Promise<void> = Promise.resolve();

  constructor(options: StackOptions) {
    this.#dir = options.stateIn;
    this.#options = options;
  }

  async start(): Promise<Stack> {
    const deployment = loadDeployment(this.#dir, "local");
    await takeDevLock(this.#dir);

    // A missing secret is reported before any check runs.
    await Stack.prepare(deployment, { capabilities: [] }, this.#options);
    this.#stack = await this.#prepare(deployment, true);
    await this.#stack.start();
    this.#watch();
    return this.#stack;
  }

  async #prepare(deployment: Deployment, mayVerify: boolean): Promise<Stack> {
    const gates = await Gatebook.open(deployment);
    if (mayVerify) await verifyHarmless(gates, (names) => progress(`Checking ${names.join(", ")}…`));
    return Stack.prepare(
      deployment,
      { capabilities: gates.enabled(), readiness: gates.statuses() },
      this.#options,
    );
  }

  #watch(): void {
    const edited = [manifestPath(this.#dir), secretsPath(this.#dir, "local")].map((path) => basename(path));
    const { folder } = new ReadinessFiles(this.#dir, "local");
    let timer: NodeJS.Timeout | undefined;
    let wasEdited = false;
    const reloadSoon = (isEdit: boolean): void => {
      wasEdited ||= isEdit;
      clearTimeout(timer);
      timer = setTimeout(() => {
        const mayVerify = wasEdited;
        wasEdited = false;
        this.#reloads = this.#reloads.then(() => this.#reload(mayVerify));
      }, SETTLE_MS);
    };
    mkdirSync(folder, { recursive: true });
    watch(this.#dir, (_event, file) =>
      file && edited.includes(file) ? reloadSoon(true) : file === "keys.local.env" && reloadSoon(false),
    );
    watch(folder, () => reloadSoon(false));
  }

  async #reload(mayVerify: boolean): Promise<void> {
    const lastGood = (this.#stack as Stack).plan.deployment;
    try {
      const deployment = loadDeployment(this.#dir, "local");
      await Stack.prepare(deployment, { capabilities: [] }, this.#options);
      await this.#switchTo(await this.#prepare(deployment, mayVerify));
    } catch (error) {
      progress(`${error instanceof Error ? error.message : error}\nThe last good manifest stays in force.`);
      // The gates are read again, so that `disable` works whatever state the manifest is in.
      await this.#switchTo(await this.#prepare(lastGood, false));
    }
  }

  async #switchTo(next: Stack): Promise<void> {
    const running = this.#stack as Stack;
    if (running.miniflare) {
      if (fingerprintOf(running) === fingerprintOf(next)) return;
      await running.api.drain(DRAIN_LIMIT_MS);
      await running.stop();
    }
    await next.start();
    this.#stack = next;
    progress(`Reloaded. On: ${next.plan.options.capabilities.join(", ") || "nothing"}`);
  }
}
