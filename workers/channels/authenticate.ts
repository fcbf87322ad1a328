import { jwtVerify } from "jose";
import { AFFINE_AI_KEY, CHANNEL_OFF, CHAT_KEY } from "../../shared/channels/settings.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { bearerToken } from "../../shared/identity/credentials.ts";
import { secretOf } from "../../shared/platform/settings.ts";
import { countRefusal, type Env, isSecret, settings } from "./env.ts";

const KEYS = { webui: CHAT_KEY, affine: AFFINE_AI_KEY };
const CLOCK_TOLERANCE_SECONDS = 30;

export type KeyedChannel = keyof typeof KEYS;

/** With only a key, we know the app but not who is typing in it. */
export type Proof = "key" | "signed";

const WRONG_KEY = refuse("authentication_failed", "wrong_key", "The API key is missing or wrong.");
const BAD_IDENTITY = refuse(
  "authentication_failed",
  "bad_identity",
  "The signed user header does not verify. `chat.open_webui.secret` must name Open WebUI's signing secret.",
);
const NOT_OWNER = refuse("policy_denied", "unknown_sender", "This assistant talks only to its owner.");

export function channelOfKey(env: Env, { headers }: Request): KeyedChannel | undefined {
  const given = bearerToken(headers.get("authorization"));
  return (["webui", "affine"] as const).find((channel) => isSecret(env, KEYS[channel], given));
}

function isOwner(id: unknown, email: unknown): boolean {
  const { openWebUi, ownerEmail } = settings();
  return openWebUi?.user === undefined ? String(email).toLowerCase() === ownerEmail : id === openWebUi.user;
}

async function proofOf(env: Env, { headers }: Request): Promise<Result<Proof>> {
  const { openWebUi, ownerEmail } = settings();
  const token = headers.get("x-openwebui-user-jwt");
  if (token === null) {
    // Unsigned headers prove nothing. But one that names somebody else is reason enough to refuse.
    const [id, email] = [headers.get("x-openwebui-user-id"), headers.get("x-openwebui-user-email")];
    const canTell = openWebUi?.user === undefined ? email && ownerEmail : id;
    return canTell && !isOwner(id, email) ? NOT_OWNER : ok("key");
  }
  const secret = openWebUi && secretOf(env, openWebUi.secret);
  if (!secret) return BAD_IDENTITY;
  const verified = await jwtVerify(token, Buffer.from(secret), {
    algorithms: ["HS256"],
    issuer: "open-webui",
    requiredClaims: ["sub", "exp"],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  }).catch(() => undefined);
  if (!verified) return BAD_IDENTITY;
  return isOwner(verified.payload.sub, verified.payload.email) ? ok("signed") : NOT_OWNER;
}

export async function checkKey(env: Env, request: Request, channel: KeyedChannel): Promise<Result<"key">> {
  if (channelOfKey(env, request) === channel)
    return settings().channels.includes(channel) ? ok("key") : CHANNEL_OFF;
  await countRefusal(env, channel, WRONG_KEY.reason);
  return WRONG_KEY;
}

export async function authenticateBrowser(env: Env, request: Request): Promise<Result<Proof>> {
  const key = await checkKey(env, request, "webui");
  if (!key.ok) return key;
  const proof = await proofOf(env, request);
  if (!proof.ok) await countRefusal(env, "webui", proof.reason);
  return proof;
}
