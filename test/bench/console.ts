// How long the console's pages take, with ordinary requests and with the largest that a gateway accepts.
import { MAX_REQUEST_BYTES } from "../../shared/calls/request.ts";
import { clearQueue, mailDeployment } from "../support/console.ts";
import { ownerCookie } from "../support/deployment.ts";

const OPEN_REQUESTS = 20;
const LARGEST = MAX_REQUEST_BYTES - 1000;

const CASES = {
  "a short mail": { runs: 51, args: { to: "sam@example.org", text: "See you on Tuesday." } },
  "8 MB of prose": { runs: 5, args: { text: "Some words, and more. ".repeat(LARGEST / 22) } },
  "8 MB to be escaped": { runs: 3, args: { text: "<\u007f".repeat(LARGEST / 2) } },
  "8 MB of tiny values": { runs: 3, args: { list: Array(Math.floor(LARGEST / 2)).fill(0) }, open: 1 },
};

const { stack, dispose } = await mailDeployment();
const cookie = await ownerCookie(stack);

async function time(path, runs, headers = {}) {
  const times = [];
  let text;
  for (let run = 0; run < runs; run++) {
    const startedAt = performance.now();
    text = await (await fetch(stack.api.url + path, { headers: { cookie, ...headers } })).text();
    times.push(performance.now() - startedAt);
  }
  const median = times.sort((a, b) => a - b)[Math.floor(runs / 2)];
  return { text, figure: `${median.toFixed(1)} ms, ${Math.round(text.length / 1000)} kB` };
}

try {
  const rows = {};
  for (const [name, { runs, args, open = OPEN_REQUESTS }] of Object.entries(CASES)) {
    let asked;
    for (let n = 0; n < open; n++) asked = await stack.agent("ody").call("mail.send", { ...args, n });
    const home = await time("/", runs);
    const [, version] = /data-version="(\w+)"/.exec(home.text);
    rows[`${open} × ${name}`] = {
      home: home.figure,
      poll: (await time("/", runs, { "pantheon-version": version })).figure,
      request: (await time(`/approvals/${asked.approval.approval_id}`, runs)).figure,
      history: (await time("/history", runs)).figure,
    };
    await clearQueue(stack);
  }
  console.table(rows);
} finally {
  await dispose();
}
