import * as z from "zod";
import { cronProblem } from "../platform/cron.ts";
import { parseDuration, UNIT_MS } from "../platform/time.ts";

/** A fixed word, in whatever letter case it was typed. */
export function word<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  const spelled = (input: unknown): unknown =>
    words.find((candidate) => candidate.toLowerCase() === String(input).trim().toLowerCase()) ?? input;
  return z.preprocess(spelled, z.enum(words));
}

/** Names that become part of a Worker's name, a binding or a URL. */
export const Name = z
  .string()
  .regex(
    /^[a-z][a-z0-9-]{0,29}(?<!-)$/,
    "use up to 30 lower-case letters, digits and hyphens, like pool-hours",
  );

export const SecretName = z
  .string()
  .regex(
    /^[A-Za-z_]\w{0,63}$/,
    "give the name of a secret, like HOME_TOKEN, and put its value in the secrets file",
  )
  .refine((name) => !name.startsWith("PANTHEON_"), "names that start with PANTHEON_ are Pantheon's own");

export const CronPattern = z
  .string()
  .trim()
  .refine((pattern) => !cronProblem(pattern), {
    error: ({ input }) => cronProblem(String(input)),
    abort: true,
  });

export const Timezone = z
  .string()
  // Given an empty name, the scheduler would use the machine's own zone.
  .refine(
    (timezone) => timezone !== "" && !cronProblem("0 * * * *", timezone),
    "name a time zone, like Europe/London",
  )
  .default("UTC");

/** Text that YAML would read as a number, and alter, unless it is quoted. */
export const Quoted = z.string({
  error: ({ input }) => (typeof input === "number" ? "put this value in quotes" : undefined),
});

/** Parsed into milliseconds. */
export const Duration = z.union([z.string(), z.number()]).transform((input, context) => {
  const ms = parseDuration(String(input));
  if (ms === undefined)
    context.addIssue({ code: "custom", message: "write a duration like 90s, 30m, 1h or 7d" });
  return ms ?? z.NEVER;
});

export const PositiveDuration = Duration.refine((ms) => ms > 0, "must be longer than 0");

export interface Rate {
  count: number;
  perMs: number;
}

export const Rate = z
  .string()
  .regex(/^[1-9]\d* ?\/ ?[smhdSMHD]$/, "write a rate like 600/m; the units are s, m, h and d")
  .transform((text): Rate => {
    const unit = text.slice(-1).toLowerCase() as keyof typeof UNIT_MS;
    return { count: Number.parseInt(text, 10), perMs: UNIT_MS[unit] };
  });

export const HttpUrl = z
  .url({ protocol: /^https?$/, error: "write a full http:// or https:// address" })
  .refine(
    (url) => !URL.parse(url)?.username && !URL.parse(url)?.password,
    "move the credentials into a secret",
  );

/** The keys that every upstream takes. */
export const upstreamFields = {
  url: HttpUrl,
  secret: SecretName.optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/), SecretName).default({}),
  tunnel: z.string().optional().describe("The id of the Workers VPC service that reaches it when deployed"),
  timeout: PositiveDuration.prefault("60s"),
};

export type UpstreamEntry = z.output<z.ZodObject<typeof upstreamFields>>;

/** A mistake that only shows across keys. */
export interface Problem {
  path: PropertyKey[];
  message: string;
}
