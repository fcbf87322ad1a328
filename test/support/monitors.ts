import { contentOf } from "./calls.ts";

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

export async function eventsOf(agent, monitorId) {
  const { events } = await contentOf(agent, "captures.events");
  return events.filter(({ monitor_id }) => monitor_id === monitorId);
}
