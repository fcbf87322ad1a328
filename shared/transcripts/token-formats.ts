import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { Span } from "./own-secrets.ts";

// Left on, it keeps a record of every scan.
secretLintProfiler.setEnabled(false);

/** Without the rule that lets `secretlint-disable` in the scanned text switch the others off. */
const SECRETLINT = {
  rules: rules
    .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } })),
};

/** Formats that the preset lacks. Where one has a group, only that is the secret. */
const FURTHER_FORMATS = Object.values({
  pantheonToken: /\bkey_[a-z0-9]{20,40}\.[0-9a-f]{64}\b/dg,
  telegramBot: /(?<!\d)\d{6,12}:[\w-]{35}(?![\w-])/dg,
  discordBot: /(?<![\w-])[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,40}/dg,
  discordWebhook: /discord(?:app)?\.com\/api\/webhooks\/\d{1,24}\/([\w-]{30,})/dg,
  googleApiKey: /(?<![\w-])AIza[\w-]{35}/dg,
  modelProviderKey: /(?<![\w-])(?:sk-(?:ant|or|proj)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}|xai-[A-Za-z0-9]{40,})/dg,
  jsonWebToken: /(?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}/dg,
  ageIdentity: /AGE-SECRET-KEY-1[0-9A-Z]{58}/dg,
  privateKey:
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----[\w+/=\s\\:,]*(?:-----END [A-Z ]{0,40}-----)?/dg,
  authorization: /\b(?:Bearer|Authorization: Basic) ((?=[\w.~+/-]{0,200}[\d=])[\w.~+/-]{16,}=*)/dgi,
  assignment:
    /(?:password|passwd|secret|token|api[_-]?key|(?:secret|access|private|server)[_-]key)["']? {0,3}[=:] {0,3}["']?((?=[^\s"']{0,200}\d)(?=[^\s"']{0,200}[a-z])[^\s"'<>$][^\s"'<>]{7,})/dgi,
});

/**
 * The rules want no letter before a token, but Chinese and Japanese put no space there, and neither does
 * JSON's `\n`. Blanking such characters keeps every offset.
 */
function spaced(text: string): string {
  return text.replace(/[\u0080-\uffff]|\\[nrt]/g, (found) => " ".repeat(found.length));
}

/** Where the text holds a token of a known format. */
export async function findTokens(text: string): Promise<Span[]> {
  const content = spaced(text);
  const { messages } = await lintSource({
    source: { content, filePath: "message.txt", ext: ".txt", contentType: "text" },
    options: { config: SECRETLINT, noPhysicFilePath: true },
  });
  const spans = messages.map(({ range: [start, end], data }): Span => {
    // Some rules measure a key's length from the start of its label, and would leave its end in the clear.
    const values = Object.values(data ?? {}).filter((value) => typeof value === "string");
    return [start, Math.max(end, ...values.map((value) => endOf(value, content, start, end)))];
  });
  const further = FURTHER_FORMATS.flatMap((format) => [...content.matchAll(format)]);
  return [
    ...spans,
    ...further.flatMap(({ indices }) => indices?.slice(-1) ?? []).filter((span) => span !== undefined),
  ];
}

function endOf(value: string, content: string, start: number, end: number): number {
  const found = value.length === end - start ? content.indexOf(value, start) : -1;
  return found < 0 ? end : found + value.length;
}
