import type { MaintenanceSession } from "../../shared/broker/maintenance/session.ts";
import { reveal } from "../../shared/text/reveal.ts";
import type { Command } from "../command.ts";
import { table } from "../terminal.ts";

export default {
  defaultAction: "list",
  actions: {
    list: {
      usage: "",
      summary: "List maintenance sessions",
      async run({ api, print }) {
        const listed = await (await api()).get<{ sessions: MaintenanceSession[] }>("/api/maintenance");
        const rows = listed.sessions.map(({ session_id, state, scope, used, limits, purpose }) => [
          session_id,
          state,
          scope.repositories[0],
          `${used.actions} of ${limits.maximum_actions} actions`,
          reveal(JSON.stringify(purpose)),
        ]);
        print(listed, rows.length > 0 ? table(rows) : "No maintenance has been proposed.");
      },
    },
    revoke: {
      usage: "ID",
      summary: "End a maintenance session at once",
      async run({ api, args: [id = ""], print }) {
        const session = await (await api()).post<MaintenanceSession>(
          `/api/maintenance/${encodeURIComponent(id)}/revocation`,
        );
        print(session, `${session.session_id} is ${session.state}.`);
      },
    },
  },
} satisfies Command;
