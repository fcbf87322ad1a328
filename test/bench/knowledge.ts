// Import, rebuild and search on the embedded back ends: node test/bench/knowledge.ts [PAGES…]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { notesFolderOf } from "../../cli/knowledge/folder.ts";
import { importNotes } from "../../cli/knowledge/import.ts";
import { rebuild } from "../../cli/knowledge/rebuild.ts";
import { freshDeployment } from "../support/deployment.ts";
import { DEFAULTS, hitsFor, writeNotes } from "../support/knowledge.ts";

const VOCABULARY = 30_000;
const SEARCHES = 300;

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

/** Word frequencies follow Zipf's law, so the commonest are in nearly every chunk. */
const word = () => `w${Math.floor(VOCABULARY ** random()).toString(36)}x`;
const words = (count) => Array.from({ length: count }, word).join(" ");

/** About 2 KB. */
function note(n) {
  const section = () =>
    `## ${words(3)}\n\n${words(60)}. **${words(2)}** [[${words(2)}]] ${words(30)}.\n\n- ${words(10)}\n- ${words(10)}`;
  const classification = ["general", "private", "sensitive"][n % 3];
  return `---\nclassification: ${classification}\ntags: [${word()}]\n---\n# ${words(4)}\n\n${section()}\n\n${section()}\n\n${section()}\n`;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return Math.round((performance.now() - start) * 10) / 10;
}

async function measure(pages) {
  const folder = mkdtempSync(join(tmpdir(), "pantheon-bench-"));
  const stack = await freshDeployment({
    knowledge: { pages: { import: folder, defaults: DEFAULTS } },
    workloads: {
      ody: { classifications: ["general", "private"], rate_limit: "100000/m", tools: { "mimir.search": {} } },
    },
  });
  try {
    const load = () => importNotes(notesFolderOf(stack.stack.plan.deployment), stack.api);
    const build = async () => {
      const { generation } = await rebuild(stack.api);
      if (generation.status !== "active") throw new Error(generation.problems.join("\n"));
    };
    for (let n = 0; n < pages; n++) writeNotes(folder, { [`${n % 50}/${n}.md`]: note(n) });
    const row = { pages, "import ms": await timed(load), "rebuild ms": await timed(build) };
    row.chunks = (await rebuild(stack.api)).generation.chunk_count;

    const times = [];
    let hits = 0;
    for (let n = 0; n < SEARCHES; n++) {
      const query = `What is the ${words(4)}?`;
      times.push(await timed(async () => (hits += (await hitsFor(stack.agent("ody"), query)).length)));
    }
    if (hits < SEARCHES) throw new Error("The searches found too little to count.");
    times.sort((a, b) => a - b);
    Object.assign(row, { "search p50 ms": times[SEARCHES / 2], "search p99 ms": times[SEARCHES * 0.99] });
    row["unchanged ms"] = await timed(() => load().then(build));
    writeNotes(folder, { "0/0.md": note(0) });
    row["one edit ms"] = await timed(() => load().then(build));
    return row;
  } finally {
    await stack.dispose();
    rmSync(folder, { recursive: true });
  }
}

const rows = [];
for (const pages of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 10_000])
  rows.push(await measure(pages));
console.table(rows);
