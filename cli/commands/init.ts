import type { Command } from "../command.ts";
import { writeStarter } from "../deployment/starter.ts";

export default {
  usage: "",
  summary: "Write a starter deployment",
  async run({ dir, print }) {
    writeStarter(dir);
    print(
      { dir },
      `Wrote a starter deployment in ${dir}.\nEdit pantheon.yaml, then run \`pantheon dev\` there.`,
    );
  },
} satisfies Command;
