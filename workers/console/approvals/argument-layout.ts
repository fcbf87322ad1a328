import { type Field, fieldsOf } from "../../../shared/calls/summary.ts";

const MAX_FIELDS = 1000;

/** Below the length at which `fieldsOf` would shorten a key. */
const MAX_PATH_LENGTH = 200;

/** Parsed or indented, JSON of many tiny values takes many times its own size. */
const MAX_PARSED_VALUES = 200_000;
const MAX_INDENTED_VALUES = 20_000;

/** Commas and brackets inside strings count too, which errs on the safe side. */
function valuesAtMost(json: string): number {
  return json
    .matchAll(/[,[{]/g)
    .take(MAX_PARSED_VALUES + 1)
    .reduce((count) => count + 1, 0);
}

/** Arguments as a list of fields or, where they are too many for one, as JSON. Neither leaves anything out. */
export function layOut(json: string): { fields: Field[] } | { json: string } {
  const values = valuesAtMost(json);
  if (values > MAX_PARSED_VALUES) return { json };
  const parsed = JSON.parse(json);
  const fields = [...fieldsOf(parsed).take(MAX_FIELDS + 1)];
  if (fields.length <= MAX_FIELDS && fields.every(([path]) => path.length <= MAX_PATH_LENGTH)) {
    return { fields };
  }
  return { json: values > MAX_INDENTED_VALUES ? json : JSON.stringify(parsed, null, 2) };
}
