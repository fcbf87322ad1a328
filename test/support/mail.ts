import { Canary } from "../../cli/gates/canary.ts";

export const MAIL_SECRETS = { MAIL_TOKEN: "mail-token", SECOND_MAIL_TOKEN: "second-token" };

/** An upstream, and a workload that has one tool of each kind from it. */
export async function mailWorkload() {
  const mail = await new Canary({ "mail-token": "ody@mail", "second-token": "second@mail" }).start();
  const tool = (name, entry) => ({ connector: "mail", name, ...entry });
  const workload = {
    rate_limit: "100000/m",
    connectors: { mail: { type: "mcp", url: mail.url, secret: "MAIL_TOKEN" } },
    tools: {
      "mail.read": tool("echo", { risk: "read" }),
      "mail.send": tool("write"),
      "mail.file": tool("write", { risk: "low", decision: "allow", repeat_window: "0" }),
      "mail.hang": tool("hang", { risk: "low", decision: "allow" }),
      "mail.stall": tool("hang", { risk: "read" }),
    },
  };
  const connectors = { mail: { ...workload.connectors.mail, secret: "SECOND_MAIL_TOKEN" } };
  return { mail, workload, secondWorkload: { ...workload, connectors } };
}
