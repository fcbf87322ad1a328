import { errorBody, statusOf, TOO_LARGE } from "../../shared/errors/error.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { readBounded } from "../../shared/platform/bounded-body.ts";

const NOT_JSON = refuse("validation_failed", "invalid_json", "The body is not valid JSON.");

/** OpenAI's clients show `error.message`. */
export function openAiError({ code, message }: Refusal): object {
  return { message, type: code, code, param: null };
}

/** One body that is both a `pantheon.error.v1` and an OpenAI error. */
export function refusalResponse(refusal: Refusal): Response {
  const status = statusOf(refusal);
  // Those clients resend after a 5xx unless told not to, and a turn that may have acted must not run twice.
  const headers = { "x-should-retry": "false", ...(status === 401 && { "www-authenticate": "Bearer" }) };
  return Response.json({ ...errorBody(refusal), error: openAiError(refusal) }, { status, headers });
}

export async function readJson(request: Request, maxBytes: number): Promise<Result<unknown>> {
  const body = await readBounded(request, maxBytes);
  if (!body) return refuse("validation_failed", TOO_LARGE, `The body may be ${maxBytes / 1e6} MB at most.`);
  try {
    return ok(JSON.parse(new TextDecoder().decode(body)));
  } catch {
    return NOT_JSON;
  }
}
