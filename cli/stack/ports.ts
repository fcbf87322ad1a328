import { randomInt } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { CliError } from "../command.ts";
import { statePath, writeWhole } from "../files.ts";

export const PORTS_PER_STACK = 32;
export const LOOPBACK = "127.0.0.1";

const FIXED_OFFSETS = { console: 0, channels: 1, runtime: PORTS_PER_STACK - 1 };
const FIRST_WORKLOAD_OFFSET = 2;

/** Each public Worker's port. A workload keeps its own when others come and go, because clients have stored it. */
export function portsOf(dir: string, base: number, workloads: string[]): Record<string, number> {
  const path = statePath(dir, "ports.json");
  const known: Record<string, number> = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const workers = workloads.map((workload) => `heimdall-${workload}`);
  const offsets = Object.fromEntries(Object.entries(known).filter(([worker]) => workers.includes(worker)));
  for (const worker of workers) {
    let offset = FIRST_WORKLOAD_OFFSET;
    while (Object.values(offsets).includes(offset)) offset++;
    offsets[worker] ??= offset;
  }
  writeWhole(path, JSON.stringify(offsets));
  return Object.fromEntries(
    Object.entries({ ...FIXED_OFFSETS, ...offsets }).map(([name, offset]) => [name, base + offset]),
  );
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

export async function requireFree(ports: number[]): Promise<void> {
  for (const port of ports) {
    if (!(await isFree(port)))
      throw new CliError(`Port ${port} is in use. Stop what holds it, or choose another range with --port.`);
  }
}

/** A range for a throwaway stack, below the ports that systems hand out by themselves. Its spare port marks it as taken. */
export async function reservePorts(): Promise<{ base: number; release(): void }> {
  for (;;) {
    const base = 10_000 + randomInt(680) * PORTS_PER_STACK;
    const marker = createServer().unref();
    const isMarked = await new Promise((resolve) => {
      marker
        .once("error", () => resolve(false))
        .listen(base + PORTS_PER_STACK - 2, LOOPBACK, () => resolve(true));
    });
    const rest = Array.from({ length: PORTS_PER_STACK - 2 }, (_, offset) => isFree(base + offset));
    if (isMarked && (await Promise.all(rest)).every(Boolean))
      return { base, release: () => void marker.close() };
    marker.close();
  }
}
