import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Send } from "../platform/upstream.ts";
import { SIGNAL_UNREACHABLE } from "./client.ts";

const About = z.object({ mode: z.string().optional(), version: z.string().optional() });

const WRONG_KEY = refuse(
  "connector_unavailable",
  "wrong_credential",
  "The proxy in front of Signal refuses the secret.",
);
const WRONG_MODE = refuse(
  "connector_unavailable",
  "wrong_mode",
  "Signal's REST API calls its webhook only with MODE=json-rpc or json-rpc-native.",
);
const NO_ACCOUNT = refuse(
  "connector_unavailable",
  "unknown_account",
  "`signal.account` is not registered with Signal's REST API.",
);

/** It sends no message. `pantheon pair` is what shows that one arrives. */
export async function probeSignal(send: Send, account: string): Promise<Result<{ version?: string }>> {
  const responses = await Promise.all([send("/v1/about"), send("/v1/accounts")]).catch(() => undefined);
  if (!responses) return SIGNAL_UNREACHABLE;
  const [about, accounts] = await Promise.all(
    responses.map((response) => response.json().catch(() => undefined)),
  );
  const [{ status }] = responses;
  if (status >= 500) return SIGNAL_UNREACHABLE;
  if (status === 401 || status === 403) return WRONG_KEY;
  const { mode, version } = About.safeParse(about).data ?? {};
  if (mode !== undefined && !mode.startsWith("json-rpc")) return WRONG_MODE;
  return Array.isArray(accounts) && !accounts.includes(account) ? NO_ACCOUNT : ok({ version });
}
