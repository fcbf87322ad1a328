import { SignJWT } from "jose";
import { Canary } from "../../cli/gates/canary.ts";
import { HermesStandIn } from "../stand-ins/hermes.ts";
import { SignalStandIn } from "../stand-ins/signal.ts";
import { freshDeployment, MINIMAL } from "./deployment.ts";

const JWT_SECRET = "open-webui-signing-secret-0123456789";

/** One pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
export const PNG_URL = `data:image/png;base64,${PNG.toString("base64")}`;

/** A stack with Hermes, Signal and a mail server around it, and every channel but email on. */
export async function household(changes = {}, { generation, ...options } = {}) {
  const [hermes, signal, mail] = await Promise.all([
    new HermesStandIn(generation).start(),
    new SignalStandIn().start(),
    new Canary({ "ody-token": "ody", "muninn-token": "muninn" }).start(),
  ]);
  mail.tools.set("free", { ...mail.tools.get("write"), inputSchema: { type: "object" } });
  const tool = (entry) => ({ connector: "mail", name: "free", ...entry });
  const workload = (secret) => ({
    rate_limit: "10000/m",
    connectors: { mail: { type: "mcp", url: mail.url, secret } },
    tools: {
      "owner.notify": {},
      "mail.send": tool(),
      "mail.brief": tool({ approval_expires: "1500ms" }),
      "mail.console": tool({ approve_via: ["webui"] }),
    },
  });
  const { owner, ...withSignal } = signal.manifest({ chat: true });
  const manifest = {
    ...MINIMAL,
    ...hermes.manifest(),
    ...withSignal,
    owner: { ...owner, email: "ada@example.com" },
    chat: { open_webui: { secret: "JWT_SECRET" } },
    affine_ai: true,
    workloads: { ody: workload("ODY_MAIL"), muninn: workload("MUNINN_MAIL") },
    ...changes,
  };
  const secrets = { ...hermes.secrets, ODY_MAIL: "ody-token", MUNINN_MAIL: "muninn-token", JWT_SECRET };
  const stack = await freshDeployment(manifest, { secrets, ...options });
  const { channels } = stack.stack.local;
  signal.webhook = channels.signal_webhook;
  return {
    hermes,
    signal,
    mail,
    stack,
    manifest,
    secrets,
    channels,
    ody: stack.agent("ody"),
    approvalOf: async ({ approval }) =>
      (await stack.api.approvals()).find(({ approval_id }) => approval_id === approval.approval_id),
    turns: async () => (await stack.api.get("/api/turns")).turns,
    notices: async () => (await stack.api.get("/api/notices")).notices,
    stop: () => Promise.all([stack.dispose(), hermes.stop(), signal.stop(), mail.stop()]),
  };
}

/** The header with which Open WebUI says who is typing. */
export async function signedUser(claims = {}, secret = JWT_SECRET) {
  const exp = Math.floor(Date.now() / 1000) + 300;
  const payload = {
    sub: "user-1",
    email: "Ada@example.com",
    role: "admin",
    iss: "open-webui",
    exp,
    ...claims,
  };
  return {
    "x-openwebui-user-jwt": await new SignJWT(payload)
      .setProtectedHeader({ alg: "HS256" })
      .sign(Buffer.from(secret)),
  };
}

/** Makes Hermes stop in the turn that has this text, until `release` is called. */
export function holdTurn(hermes, text) {
  const usual = hermes.answer;
  const { promise, resolve } = Promise.withResolvers();
  hermes.answer = async (turn) => {
    if (turn.text === text) await promise;
    return usual(turn);
  };
  return { release: resolve };
}
