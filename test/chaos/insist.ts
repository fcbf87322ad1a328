import { until } from "../support/deployment.ts";

const LIMIT_MS = 300_000;

/** Tries until `attempt` gives something truthy, through crashes and outages. Running out of time is a stuck job. */
export function insist(what, attempt) {
  let last;
  const tried = () =>
    attempt().catch((error) => {
      last = error;
    });
  return until(tried, LIMIT_MS, 100).catch(() => {
    throw new Error(`Stuck: ${what}. ${last?.message ?? ""}`);
  });
}

/** Sends one request, under one id, until its answer is final. */
export function finalAnswer(agent, tool, args, request_id = crypto.randomUUID()) {
  return insist(tool, async () => {
    const answer = await agent.call(tool, args, { request_id });
    const mayChange =
      answer.status === 500 || answer.status === 503 || /still running/.test(answer.safe_message);
    if (mayChange) throw new Error(answer.safe_message);
    return answer;
  });
}

/** Says whether this decision is known to be the one that counted: a lost reply leaves that open. */
export async function decide(stack, asked, decision) {
  const status = await insist("a decision", async () => {
    const answered = await stack.decide(asked, decision);
    return answered < 500 && answered;
  });
  return status === 200;
}

/** The end of a call that needed approval. */
export function ending(agent, asked) {
  return insist("an approved call", async () => {
    const outcome = await agent.outcome(asked, 1);
    return !["approved", "running", "unavailable"].includes(outcome.state) && outcome;
  });
}

export function tally(values) {
  return Object.entries(Object.groupBy(values, String))
    .map(([value, { length }]) => `${length} ${value}`)
    .join(", ");
}
