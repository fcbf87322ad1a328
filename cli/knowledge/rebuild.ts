import type { IndexStatus } from "../../shared/knowledge/indexing/generation.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { progressBar } from "../terminal.ts";

type Built = NonNullable<IndexStatus["last"]>;

export function startRebuild(api: ConsoleClient, force = false): Promise<number> {
  return api.post<number>("/api/index/rebuild", { force });
}

/** Asks for a build, and follows it to its end. It goes on in Mimir if this process does not. */
export async function rebuild(api: ConsoleClient, force = false): Promise<Built> {
  const ticket = await startRebuild(api, force);
  let shown: IndexStatus["building"];
  for (;;) {
    const { building, last } = await api.get<IndexStatus>("/api/index?wait=1");
    const hasEnded = last !== undefined && last.ticket >= ticket;
    if (shown && (hasEnded || building?.phase !== shown.phase))
      progressBar(shown.phase, shown.total, shown.total);
    if (hasEnded) return last;
    shown = building && building.done < building.total ? building : undefined;
    if (shown) progressBar(shown.phase, shown.done, shown.total);
  }
}
