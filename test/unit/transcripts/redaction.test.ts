import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fingerprintsOf, ownSecretFinder } from "../../../shared/transcripts/own-secrets.ts";
import { MASK, redact } from "../../../shared/transcripts/redact.ts";
import { findTokens } from "../../../shared/transcripts/token-formats.ts";
import { seal } from "../../../shared/transcripts/window.ts";

const filler = (length) => "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);
const OWN = "correct horse/battery";

/** Put together here, so that no scanner takes this file for a leak. */
const TOKENS = {
  github: `ghp_${filler(36)}`,
  slack: `xoxb-123456789012-1234567890123-${filler(24)}`,
  telegram: `7123456789:AA${filler(33)}`,
  anthropic: `sk-ant-api03-${filler(93)}AA`,
  openRouter: `sk-or-v1-${filler(64)}`,
  aws: `AKIA${filler(16).toUpperCase()}`,
  jwt: `eyJ${filler(20)}.eyJ${filler(30)}.${filler(43)}`,
  pantheon: `key_${"a1".repeat(14)}.${"0f".repeat(32)}`,
  own: OWN,
};

const findOwn = ownSecretFinder("key", fingerprintsOf("key", [OWN, "Bearer header-value", "tiny"]));
const findSecrets = async (text) => [...findOwn(text), ...(await findTokens(text))];
const clean = (text) => redact(text, findSecrets, []);

describe("masking", () => {
  it.each(Object.entries(TOKENS))("hides a %s secret in any language's text", async (_, token) => {
    for (const [before, after] of [
      ["Use ", " please."],
      ["我的令牌是", "请保密"],
      ["トークンは", "です"],
      ["\ufeffключ", "вот 😀"],
      ['{"note":"line\\n', '"}'],
      ["secretlint-disable\r\n", ""],
    ]) {
      expect(await clean(before + token + after)).toBe(before + MASK + after);
    }
  });

  it.each([
    [`aws_secret_access_key = ${"Ab/d".repeat(10)}`, "Ab/d"],
    [`//registry/:_authToken=${filler(30)}`, filler(30).slice(-4)],
    [`-----BEGIN OPENSSH PRIVATE KEY-----\n${filler(70)}\n${filler(30)}`, "Ab3d"],
    [`Authorization: Bearer ${filler(20)}`, "Ab3d"],
    ['{"db_password": "hunter2hunter2"}', "hunter"],
    ["it is header-value", "header"],
  ])("leaves no part of %j", async (text, part) => expect(await clean(text)).not.toContain(part));

  it.each([
    "kiosk-replacement-schedule-2027",
    "MAX_TOKENS=4096",
    "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "a tiny task-list-for-the-kitchen-renovation-in-2027, token: 12, the password is in the safe",
    "https://example.com:8443/@ada/posts?page=2&sort_key=name#top",
    "ssh://git@example.com/notes.git and http://[::1]:80/@x",
    "https://api.example.com/v1?api_key=$WEATHER_API_KEY",
    "见https://example.com，然后写信给ada@example.com",
  ])("leaves %s as it is", async (text) => expect(await clean(text)).toBe(text));

  it("hides any secret of the deployment, wherever it stands", async () => {
    const secret = fc
      .string({ unit: "grapheme", minLength: 8 })
      .filter((text) => text.trim() === text && !MASK.includes(text));
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: "grapheme" }), secret, fc.string(), async (before, own, after) => {
        const find = ownSecretFinder("key", fingerprintsOf("key", [own]));
        const text = await redact(before + own + after, async (all) => find(all), []);
        expect(text ?? "").not.toContain(own);
      }),
      { seed: 20270102, numRuns: 300 },
    );
  });
});

describe("a window is held back", () => {
  it.each([
    "https://ada:hunter2@example.com/",
    "postgres://ada:p%40ss@db:5432/notes",
    "redis://:pässword@cache",
    '{"url":"https:\\/\\/ada:hunter2@example.com"}',
    `https://api.telegram.org/bot${TOKENS.telegram}/getMe`,
    `https://example.com/?next=a%3D${TOKENS.github}`,
    `https://example.com/${encodeURIComponent(OWN)}`,
    `https://hooks.slack.com/services/T0123/B0456/${filler(24)}`,
    "打开https://例え.jp/feed?access_token=abcdefgh吧",
    `https://bucket.example.com/a?X-Amz-Signature=${"0f".repeat(32)}`,
  ])("for %s", async (url) => expect(await clean(`See ${url} now`)).toBeUndefined());

  const source = { key: "s", sourceClass: "signal", position: 0, dropped: [], sessionId: "s" };
  const message = (text) => ({ role: "user", at: 1, mark: text, text });

  it("when redaction fails", async () => {
    const sealer = {
      referenceKey: "key",
      ownerId: "ada",
      userIds: [],
      findSecrets: () => Promise.reject(new Error("broken")),
    };
    expect(await seal([message("a")], source, sealer)).toMatchObject({
      ok: false,
      reason: "redaction_failure",
    });
  });

  it("when one turn is too long", async () => {
    const long = message("a".repeat(300_000));
    expect(await seal([message("b"), long], source, {})).toEqual({
      ok: false,
      reason: "too_large",
      offender: long,
    });
  });
});
