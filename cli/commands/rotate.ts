import { SIGNING_KEY } from "../../shared/audit/settings.ts";
import { newSecret } from "../../shared/crypto/ids.ts";
import {
  listedKeys,
  publicKeysOf,
  RETIRED_PSEUDONYM_KEYS,
  RETIRED_SIGNING_KEYS,
} from "../audit/signing-keys.ts";
import { type Action, CliError, type Command } from "../command.ts";
import type { Keys } from "../deployment/keys.ts";
import { PSEUDONYM_KEY } from "../plan/render.ts";

function rotation(name: string, summary: string, retire: (keys: Keys, old: string) => void): Action {
  return {
    usage: "",
    summary,
    async run({ deployment, print }) {
      const { keys, environment } = await deployment();
      const old = keys.peek(name);
      if (!old) throw new CliError(`${keys.path} has no ${name} yet. The first start or deploy makes one.`);
      // In this order, a crash between the two loses no key.
      retire(keys, old);
      keys.replace(name, newSecret());
      const when =
        environment === "local"
          ? "`pantheon dev` uses it from now on"
          : "It takes effect with the next `pantheon deploy`";
      print({ rotated: name }, `${name} is replaced. ${when}. Update your copy of ${keys.path}.`);
    },
  };
}

export default {
  actions: {
    signing: rotation(SIGNING_KEY, "Replace the key that signs the audit", (keys) =>
      keys.replace(RETIRED_SIGNING_KEYS, publicKeysOf(keys).join(",")),
    ),
    pseudonym: rotation(
      PSEUDONYM_KEY,
      "Replace the key behind pseudonyms and the Grafana copy",
      (keys, old) =>
        keys.replace(RETIRED_PSEUDONYM_KEYS, [...listedKeys(keys, RETIRED_PSEUDONYM_KEYS), old].join(",")),
    ),
  },
} satisfies Command;
