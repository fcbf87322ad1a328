/** What a call, or the outcome of one, gave. A refusal is thrown, with its message. */
export async function answerOf(call) {
  const { result, code, safe_message, message = safe_message } = await call;
  if (!result) throw new Error(`${code}: ${message}`);
  return result.structuredContent;
}

export function contentOf(agent, tool, args) {
  return answerOf(agent.call(tool, args));
}

/** Approves as the owner, and gives the outcome. */
export async function approve(stack, agent, asked) {
  await stack.decide(asked, "approve_once");
  return agent.outcome(asked);
}

/** Asks, approves as the owner, and gives the outcome. It throws unless the call needs approval. */
export async function approvedCall(stack, agent, tool, args) {
  const asked = await agent.call(tool, args);
  if (!asked.approval) throw new Error(`${asked.code}: ${asked.safe_message}`);
  return approve(stack, agent, asked);
}
