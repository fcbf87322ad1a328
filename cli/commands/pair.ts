import { newShortId } from "../../shared/calls/short-id.ts";
import { hear, saveOwner, testApproval } from "../channels/pairing.ts";
import { CliError, type Command } from "../command.ts";
import { progress } from "../terminal.ts";

export default {
  usage: "",
  summary: "Learn the owner's Signal account from a one-time code, and try an approval",
  async run(invocation) {
    const deployment = await invocation.deployment();
    const { manifest, environment } = deployment;
    const { signal } = manifest;
    if (!signal) throw new CliError("Add `signal` to the manifest first, with its url and account.");
    const api = await invocation.api();

    const code = [newShortId(new Set()), newShortId(new Set())];
    const { sender } = await hear(api, { phrase: code.join("") }, () =>
      progress(`From your own Signal account, send this code to ${signal.account}: ${code.join(" ")}`),
    );
    await testApproval(deployment, api, sender);
    saveOwner(deployment, sender);

    const wanted = [signal.approvals && "signal-approval", signal.chat && "channel-signal"]
      .filter(Boolean)
      .join(" ");
    const flags =
      environment === "local"
        ? ""
        : ` --authority-reviewed --env ${environment}\`, then \`pantheon deploy --env ${environment}`;
    const next = wanted
      ? `Next, run \`pantheon verify ${wanted} --enable${flags}\`.`
      : "Next, set signal.approvals or signal.chat to true.";
    invocation.print({ owner: sender }, `Paired. owner.signal is now ${sender}.\n${next}`);
  },
} satisfies Command;
