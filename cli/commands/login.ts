import { CliError, type Command } from "../command.ts";

export default {
  usage: "",
  summary: "Print a new one-time link to the local console",
  async run({ api, environment, print }) {
    if (environment !== "local")
      throw new CliError("A deployed console signs you in through Cloudflare Access.");
    const link = await (await api()).post<{ url: string }>("/api/login-link");
    print(link, link.url);
  },
} satisfies Command;
