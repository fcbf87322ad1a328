import type * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import { readBounded } from "../platform/bounded-body.ts";
import type { Send } from "../platform/upstream.ts";

const MAX_ANSWER_BYTES = 24 * 2 ** 20;

export const HERMES_UNREACHABLE = refuse(
  "connector_unavailable",
  "unreachable",
  "Hermes' API server does not answer.",
);
export const UNREADABLE = refuse(
  "upstream_version_unsupported",
  "unreadable",
  "Hermes' answer is too large, or is not in the form that its API documents.",
);

function statusRefusal(status: number): Result<never> {
  return status === 401 || status === 403
    ? refuse(
        "connector_unavailable",
        "wrong_credential",
        "Hermes refuses the key. `hermes.secret` must name its API_SERVER_KEY.",
      )
    : refuse("connector_unavailable", `status_${status}`, `Hermes answered with status ${status}.`);
}

export async function bodyOf<Schema extends z.ZodType>(
  response: Response,
  schema: Schema,
): Promise<Result<z.output<Schema>>> {
  if (!response.ok) {
    await response.body?.cancel();
    return statusRefusal(response.status);
  }
  const bytes = await readBounded(response, MAX_ANSWER_BYTES);
  try {
    return bytes ? ok(schema.parse(JSON.parse(bytes.toString()))) : UNREADABLE;
  } catch {
    return UNREADABLE;
  }
}

export function getJson<Schema extends z.ZodType>(
  send: Send,
  path: string,
  schema: Schema,
): Promise<Result<z.output<Schema>>> {
  return send(path)
    .then((response) => bodyOf(response, schema))
    .catch(() => HERMES_UNREACHABLE);
}
