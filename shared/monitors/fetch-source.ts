import { readBounded } from "../platform/bounded-body.ts";
import { SECOND_MS } from "../platform/time.ts";
import { isApprovedRedirect, mayFetch } from "./address.ts";
import { type Attempt, type Failure, fail } from "./failure.ts";
import type { MonitorDefinition } from "./monitor.ts";

const MAX_REDIRECTS = 5;
const MAX_HEADER_LENGTH = 1000;
const MAX_DESTINATION_LENGTH = 200;
const REDIRECTS = [301, 302, 303, 307, 308];

const HEADERS = {
  "user-agent": "Pantheon-Huginn/1 (page monitor)",
  accept: "text/html, application/atom+xml, application/rss+xml, application/json, text/plain, */*;q=0.5",
  // The two that the runtime decodes.
  "accept-encoding": "gzip, br",
};

/** The headers with which to ask one URL whether it has changed. */
export interface Validators {
  url: string;
  headers: Record<string, string>;
}

interface Fetched {
  /** As served, less the compression. */
  bytes: Uint8Array;
  contentType: string;
  validators: Validators;
}

const NOT_PUBLIC = fail(
  "fetch",
  "address_not_public",
  "The source is not a public address. To try a local page, start with `pantheon dev --allow-source HOST:PORT`.",
  "policy_denied",
);

function refusedRedirect(to: URL): Failure {
  const message =
    "The source redirects to an address that is not approved, so it was not fetched. If it is public and you trust it, make it the `source` or add its host to `redirect_hosts`.";
  const destination = `${to.protocol}//${to.host}${to.pathname}`.replace(/[^!-~]/g, "");
  return {
    ...fail("fetch", "redirect_refused", message, "policy_denied"),
    destination: destination.slice(0, MAX_DESTINATION_LENGTH),
  };
}

function validatorsOf(url: URL, headers: Headers): Validators {
  const modified = headers.get("last-modified") ?? "";
  // A date counts whole seconds: a second edit within the same one would be answered 304 for ever.
  const isSettled = Date.parse(headers.get("date") ?? "") - Date.parse(modified) >= SECOND_MS;
  const offered = {
    "if-none-match": headers.get("etag") ?? "",
    "if-modified-since": isSettled ? modified : "",
  };
  const usable = Object.entries(offered).filter(
    ([, value]) => /^[ -~]+$/.test(value) && value.length <= MAX_HEADER_LENGTH,
  );
  return { url: url.href, headers: Object.fromEntries(usable) };
}

async function bodyOf(response: Response, url: URL, maximumBytes: number): Promise<Attempt<Fetched>> {
  const { status, headers } = response;
  if (status !== 200 && status !== 203) return fail("fetch", "http_status", `The source answered ${status}.`);
  if (["deflate", "zstd", "compress", "x-gzip"].includes(headers.get("content-encoding") ?? ""))
    return fail("fetch", "unknown_compression", "The source used a compression that was not asked for.");
  const bytes = await readBounded(response, maximumBytes);
  if (!bytes)
    return fail("fetch", "source_too_large", `The source is larger than maximum_bytes (${maximumBytes}).`);
  const contentType = (headers.get("content-type") ?? "").slice(0, MAX_HEADER_LENGTH);
  return { ok: true, value: { bytes, contentType, validators: validatorsOf(url, headers) } };
}

async function follow(
  monitor: MonitorDefinition,
  allowedOrigins: string[],
  known: Validators | undefined,
  signal: AbortSignal,
): Promise<Attempt<Fetched | null>> {
  let url = new URL(monitor.source);
  if (!mayFetch(url, allowedOrigins)) return NOT_PUBLIC;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const conditions = known?.url === url.href ? known.headers : {};
    const headers = { ...HEADERS, ...conditions };
    const response = await fetch(url, { headers, signal, redirect: "manual", cache: "no-store" });
    if (response.status === 304 && Object.keys(conditions).length > 0) return { ok: true, value: null };

    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    const next = location && URL.parse(location, url.href);
    if (!next) return bodyOf(response, url, monitor.maximum_bytes);
    await response.body?.cancel();
    if (!isApprovedRedirect(monitor, url, next) || !mayFetch(next, allowedOrigins))
      return refusedRedirect(next);
    url = next;
  }
  return fail("fetch", "too_many_redirects", `The source redirects more than ${MAX_REDIRECTS} times.`);
}

/** Fetches a monitor's source within its bounds. Null means that the server says it has not changed. */
export async function fetchSource(
  monitor: MonitorDefinition,
  allowedOrigins: string[],
  known?: Validators,
): Promise<Attempt<Fetched | null>> {
  const request = new AbortController();
  const deadline = setTimeout(() => request.abort(), monitor.timeout);
  try {
    return await follow(monitor, allowedOrigins, known, request.signal);
  } catch {
    return request.signal.aborted
      ? fail(
          "fetch",
          "timeout",
          `The source did not finish answering within ${monitor.timeout / SECOND_MS} s.`,
        )
      : fail(
          "fetch",
          "unreachable",
          "The source could not be reached at a public address, or its answer broke off.",
        );
  } finally {
    clearTimeout(deadline);
    // Hangs up on a body that was refused unread.
    request.abort();
  }
}
