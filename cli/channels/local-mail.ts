import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../../shared/crypto/ids.ts";
import { readText, statePath, writeWhole } from "../files.ts";
import { scriptName } from "../plan/render.ts";
import type { LocalRuntime } from "../plan/worker-plan.ts";
import type { Stack } from "../stack/stack.ts";

const POST_OFFICE = "pantheon-post-office";

/** Does what Cloudflare does around the Workers: it calls the email handler, and takes what they send. */
const POST_OFFICE_SOURCE = `
import { WorkerEntrypoint } from "cloudflare:workers";
export default class extends WorkerEntrypoint {
  async send(message) {
    await this.env.SAVE.fetch("http://mail/", { method: "POST", body: JSON.stringify(message) });
  }
  async fetch(request) {
    const bytes = await request.arrayBuffer();
    let rejection = null;
    await this.env.CHANNELS.email({
      to: request.headers.get("x-to"),
      raw: new Response(bytes).body,
      rawSize: bytes.byteLength,
      setReject: (reason) => void (rejection = reason),
    });
    return Response.json(rejection);
  }
}`;

function sentMailFolder(dir: string): string {
  return statePath(dir, "sent-mail");
}

/** Oldest first. */
export function sentMail(dir: string): { to: string; text: string }[] {
  const folder = sentMailFolder(dir);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.sort().map((name) => JSON.parse(readText(join(folder, name))));
}

/** No mail leaves a local stack. Each message is saved as JSON instead. */
export function addPostOffice({ options, addWorker }: LocalRuntime, dir: string): void {
  options.serviceBindings = { ...options.serviceBindings, EMAIL: POST_OFFICE };
  addWorker({
    name: POST_OFFICE,
    compatibilityDate: options.compatibilityDate,
    modulesRoot: "/",
    modules: [{ type: "ESModule", path: "/index.js", contents: POST_OFFICE_SOURCE }],
    serviceBindings: {
      CHANNELS: scriptName("channels", "local"),
      async SAVE(request) {
        mkdirSync(sentMailFolder(dir), { recursive: true });
        writeWhole(join(sentMailFolder(dir), `${newId("mail")}.json`), await request.text());
        return new Response();
      },
    },
  });
}

/** Gives the words of the bounce, or null if the message was taken. It throws if the sender should try again. */
export async function deliverEmail({ miniflare }: Stack, to: string, raw: string): Promise<string | null> {
  const postOffice = (await miniflare?.getWorker(POST_OFFICE)) as unknown as { fetch: typeof fetch };
  const response = await postOffice.fetch("http://mail/", {
    method: "POST",
    headers: { "x-to": to },
    body: raw,
  });
  return response.json();
}
