import * as z from "zod";
import { pathProblem } from "../broker/maintenance/paths.ts";
import { parseImage } from "../broker/updates/image.ts";
import { CHANNELS, isNewer, parseVersion } from "../broker/updates/versions.ts";
import { secretNamesOf } from "../platform/upstream.ts";
import {
  Duration,
  HttpUrl,
  Name,
  PositiveDuration,
  type Problem,
  Quoted,
  Rate,
  SecretName,
  upstreamFields,
  word,
} from "./fields.ts";
import type { Manifest } from "./manifest.ts";
import { suggest } from "./suggest.ts";

const RepositoryName = z
  .string()
  .regex(/^(?!\.+\/)[\w.-]+\/(?!\.+$)[\w.-]+$/, "write it as owner/name, like ada/homelab");

const RepositoryPath = z.string().superRefine((path, context) => {
  const message = pathProblem(path);
  if (message) context.addIssue({ code: "custom", message });
});

const Registry = z.strictObject({
  ...upstreamFields,
  username: z.string().optional().describe("With `secret` as the password, for a private image"),
  token_url: HttpUrl.optional().describe("Where it issues tokens, if that is another host"),
});

const stackFields = {
  stack: z.string().min(1).describe("The stack's name in Komodo"),
  service: z.string().min(1).describe("The Compose service"),
  variable: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, "name the variable of the stack's environment that holds the image")
    .describe("The variable of the stack's environment that holds the image"),
  image: z.string().refine((text) => {
    const image = parseImage(text);
    return image && !image.tag && !image.digest;
  }, "name the image without a tag or digest, like nousresearch/hermes-agent"),
  registry: Registry.optional().describe("By default, the host in the image's name"),
};

const Component = z.strictObject({
  ...stackFields,
  pin: z.string().optional().describe("The entry of `components` that pins it; by default, its own name"),
  releases: z
    .strictObject({
      forge: Name,
      repository: RepositoryName,
      channels: z.array(word(CHANNELS)).min(1).default(["stable"]),
      tag_prefix: z.string().default("").describe("What precedes the version in a tag, other than a v"),
      image_tag: z
        .string()
        .regex(/^[\w.-]*\{(tag|version)\}[\w.-]*$/, "use {tag} or {version} once, like {version}-alpine")
        .default("{tag}"),
    })
    .optional(),
  health: z
    .strictObject({
      probe: z
        .strictObject({
          ...upstreamFields,
          timeout: PositiveDuration.prefault("10s"),
          version_field: z
            .string()
            .nullable()
            .default("version")
            .describe("The dotted path of the version in its JSON answer; null if it gives none"),
        })
        .optional(),
      dependents: z
        .array(z.string())
        .default([])
        .describe("Other entries of `components` that need it, and must still answer"),
      grace: PositiveDuration.prefault("3m"),
      steady: Duration.prefault("30s"),
    })
    .prefault({}),
  recovery: z
    .strictObject({
      backup: z.string().min(1).optional().describe("A Komodo procedure that saves its data"),
      restore: z.string().min(1).optional().describe("A Komodo procedure that puts that data back"),
      budget: Rate.prefault("3/h"),
    })
    .refine(({ backup, restore }) => !backup === !restore, "name both `backup` and `restore`, or neither")
    .prefault({}),
});

const Canary = z.strictObject({
  ...stackFields,
  tags: z
    .tuple([Quoted, Quoted])
    .refine(
      ([older, newer]) => parseVersion(older) && parseVersion(newer) && isNewer(newer, older),
      "give two version tags of the image, the older first",
    ),
  grace: PositiveDuration.prefault("30s"),
});

const Forge = z
  .strictObject({
    type: word(["github", "gitea"]),
    ...upstreamFields,
    url: HttpUrl.optional().describe("Gitea's address, or GitHub's API"),
    canary: RepositoryName.optional().describe("A spare repository for `pantheon verify maintenance`"),
  })
  .refine(({ type, url }) => type === "github" || url, { path: ["url"], error: "give Gitea's address" })
  .transform((forge) => ({ ...forge, url: forge.url ?? "https://api.github.com" }));

const Repository = z.strictObject({
  forge: Name,
  repository: RepositoryName,
  base: z
    .string()
    .regex(/^\w[\w.-]*(\/\w[\w.-]*)*$/, "name a branch, like main")
    .default("main"),
  paths: z.array(RepositoryPath).min(1).optional().describe("No scope may reach beyond these"),
  protected: z.array(RepositoryPath).default([]).describe("Never writable, such as the scripts that CI runs"),
  checks: z.array(z.string().min(1)).min(1, "name at least one check that a merge requires"),
  merge: word(["merge", "squash"]).default("merge"),
  deploys: Name.optional().describe("The component whose stack Komodo deploys from this repository"),
});

const Broker = z.strictObject({
  komodo: z
    .strictObject({
      ...upstreamFields,
      key: SecretName,
      secret: SecretName,
      poll: PositiveDuration.prefault("5s"),
      step_timeout: PositiveDuration.prefault("20m"),
    })
    .optional(),
  forges: z.record(Name, Forge).default({}),
  components: z.record(Name, Component).default({}),
  canary: Canary.optional().describe("A spare stack for `pantheon verify updates`"),
  repositories: z.record(Name, Repository).default({}),
});

export type BrokerEntry = z.output<typeof Broker>;
export type ComponentEntry = z.output<typeof Component>;

export const brokerFields = { broker: Broker.optional() };

function* unknownName(path: string[], name: string | undefined, known: object): Generator<Problem> {
  if (name !== undefined && !Object.hasOwn(known, name))
    yield { path, message: `the broker has no "${name}". ${suggest(name, Object.keys(known))}` };
}

function* componentProblems({ komodo, forges, components, canary }: BrokerEntry): Generator<Problem> {
  const entries = Object.entries(components);
  if (entries.length > 0 && !komodo)
    yield { path: ["components"], message: "components are deployed by Komodo. Add `broker.komodo`." };
  for (const [name, { stack, variable, releases }] of entries) {
    yield* unknownName(["components", name, "releases", "forge"], releases?.forge, forges);
    if (stack.toLowerCase() === canary?.stack.toLowerCase())
      yield { path: ["canary", "stack"], message: `${name} runs in this stack. Give the canary its own.` };
    const [twin] = entries.find(([, other]) => other.stack === stack && other.variable === variable) ?? [];
    if (twin !== name)
      yield { path: ["components", name, "variable"], message: `${twin} is pinned by this variable too.` };
  }
}

function* repositoryProblems({ forges, components, repositories }: BrokerEntry): Generator<Problem> {
  for (const [name, { forge, repository, deploys }] of Object.entries(repositories)) {
    yield* unknownName(["repositories", name, "forge"], forge, forges);
    yield* unknownName(["repositories", name, "deploys"], deploys, components);
    if (forges[forge] && !forges[forge].secret)
      yield { path: ["forges", forge], message: `maintaining ${name} needs a token. Add \`secret\`.` };
    if (forges[forge]?.canary?.toLowerCase() === repository.toLowerCase())
      yield { path: ["forges", forge, "canary"], message: `this is ${name}. Use a spare repository.` };
  }
}

function* workloadProblems({ broker, workloads }: Manifest): Generator<Problem> {
  const sections = { update: "components", maintenance: "repositories" } as const;
  const held = [broker?.komodo?.key, broker?.komodo?.secret];
  held.push(...Object.values(broker?.forges ?? {}).map(({ secret }) => secret));
  for (const [name, { tools, connectors, classifications }] of Object.entries(workloads)) {
    if ("maintenance.logs" in tools && !classifications.includes("private")) {
      const message = "a log can quote conversations, so this tool needs the `private` classification.";
      yield { path: ["workloads", name, "tools", "maintenance.logs"], message };
    }
    for (const [tool, { connector }] of Object.entries(tools)) {
      const section = Object.entries(sections).find(([family]) => tool.startsWith(`${family}.`))?.[1];
      if (section && !connector && Object.keys(broker?.[section] ?? {}).length === 0)
        yield { path: ["workloads", name, "tools", tool], message: `this tool needs \`broker.${section}\`.` };
    }
    for (const [connector, entry] of Object.entries(connectors)) {
      const shared = secretNamesOf(entry).find((secret) => held.includes(secret));
      if (!shared) continue;
      const message = `${shared} is the broker's. A workload never holds a deployment or forge credential.`;
      yield { path: ["workloads", name, "connectors", connector], message };
    }
  }
}

export function brokerProblems(manifest: Manifest): Problem[] {
  const { broker } = manifest;
  const own = broker ? [...componentProblems(broker), ...repositoryProblems(broker)] : [];
  return [
    ...own.map(({ path, message }) => ({ path: ["broker", ...path], message })),
    ...workloadProblems(manifest),
  ];
}
