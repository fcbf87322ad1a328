import * as z from "zod";
import { Manifest } from "../../shared/manifest/manifest.ts";
import type { Command } from "../command.ts";

export default {
  usage: "",
  summary: "Print the manifest's JSON Schema, for editors",
  async run({ print }) {
    const schema = z.toJSONSchema(Manifest, { io: "input", target: "draft-7" });
    print(schema, JSON.stringify(schema, null, 2));
  },
} satisfies Command;
