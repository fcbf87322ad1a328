export const CAPTURE_TOOLS = { "captures.run": {}, "captures.events": {}, "captures.read": {} };

/** Enabled monitors, each of the site's page of the same name. */
export function monitorsAt(site, entries) {
  return Object.fromEntries(
    Object.entries(entries).map(([id, entry]) => [
      id,
      { source: site.url(`/${id}`), enabled: true, ...entry },
    ]),
  );
}

export function served(body, headers = {}, status = 200) {
  return (response) => response.writeHead(status, { "content-type": "text/html", ...headers }).end(body);
}

export async function content(agent, tool, args) {
  const answer = await agent.call(tool, args);
  if (!answer.result) throw new Error(`${tool} gave ${answer.code}: ${answer.safe_message}`);
  return answer.result.structuredContent;
}

export async function eventsOf(agent, monitorId) {
  const { events } = await content(agent, "captures.events");
  return events.filter(({ monitor_id }) => monitor_id === monitorId);
}
