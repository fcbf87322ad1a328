import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { covers, forbidden, pathProblem } from "../../../shared/broker/maintenance/paths.ts";
import { readVariable, writeVariable } from "../../../shared/broker/updates/environment.ts";
import { parseImage, satisfies } from "../../../shared/broker/updates/image.ts";
import { bearerChallenge } from "../../../shared/broker/updates/registry.ts";
import {
  candidatesOf,
  isNewer,
  newestAfter,
  parseVersion,
  versionOfTag,
} from "../../../shared/broker/updates/versions.ts";
import { Manifest } from "../../../shared/manifest/manifest.ts";
import { manifestProblems } from "../../../shared/manifest/problems.ts";

const NAMING = { tagPrefix: "", imageTag: "{tag}" };
const DIGEST = `sha256:${"a".repeat(64)}`;

/** Releases in the order in which they were published. */
function released(tags, naming = NAMING) {
  const releases = tags.map((tag, day) => ({
    published_at: new Date(Date.UTC(2026, 8, 1 + day)).toISOString(),
    ...(typeof tag === "string" ? { tag_name: tag } : tag),
  }));
  return candidatesOf(releases.reverse(), naming);
}

describe("version order", () => {
  it.each([
    ["1.9.0", ["1.8.4", "1.10.0", "1.11.0-alpha.1"], "stable", "1.10.0"],
    ["1.9.0", ["1.8.4"], "stable", undefined],
    ["1.9.0", ["v1.9.0", "1.9"], "stable", undefined],
    ["1.9.0", ["v1.10.0", "v1.9.1"], "stable", "1.10.0"],
    ["2.0.0-rc.1", ["1.9.0", "2.0.0-rc.2"], "stable", undefined],
    ["2.0.0-rc.1", ["2.0.0", "2.0.0-rc.2"], "prerelease", "2.0.0"],
    ["2.0.0rc9", ["2.0.0rc10", "2.0.0rc8"], "prerelease", "2.0.0rc10"],
    [
      "1.0.0",
      [{ tag_name: "1.1.0", prerelease: true }, { tag_name: "1.2.0", draft: true }, "nightly", "sdk@9.0.0"],
      "stable",
      undefined,
    ],
    ["2026.9.3", ["2026.9.3", "2026.10.0"], "stable", "2026.10.0"],
    ["2026.7.20", ["v2026.7.20", "v2026.8.31", "v0.21.6", "v0.23.3"], "stable", "0.23.3"],
    ["0.21.6", ["v2026.8.31", "v0.21.6", "v2026.9.9"], "stable", undefined],
    ["0.21.6", ["v2026.8.31"], "stable", undefined],
    ["2026.7.20", ["v0.23.3"], "stable", "0.23.3"],
    ["2026.12.1", ["v0.23.3"], "stable", undefined],
    ["0.118.5", ["0.118.5", "2026.9.0"], "stable", "2026.9.0"],
    ["0.19.0", [{ tag_name: "v2026.8.3", name: "Hermes Agent v0.20.0 (2026.8.3)" }], "stable", "0.20.0"],
  ])("after %s, of %j, %s gives %s", (running, tags, channel, expected) => {
    expect(newestAfter([running], released(tags), channel)?.version).toBe(expected);
  });

  it("never gives a downgrade, and gives the highest whatever the order", () => {
    const part = fc.nat(11);
    const version = fc
      .tuple(part, part, fc.constantFrom("", "-alpha.2", "-rc.10", "-rc.9"))
      .map(([a, b, suffix]) => `1.${a}.${b}${suffix}`);
    fc.assert(
      fc.property(version, fc.array(version), (running, tags) => {
        const found = newestAfter([running], released(tags), "prerelease")?.version;
        if (found) expect(isNewer(found, running)).toBe(true);
        expect(tags.filter((tag) => isNewer(tag, found ?? running))).toEqual([]);
      }),
    );
  });

  it("maps release tags to image tags, and back", () => {
    const naming = { tagPrefix: "n8n@", imageTag: "{version}-alpine" };
    const candidates = released(["n8n@2.41.3", "editor@9.0.0"], naming);

    expect(candidates.map(({ imageTag }) => imageTag)).toEqual(["2.41.3-alpine"]);
    expect(["2.40.0-alpine", "latest"].map((tag) => versionOfTag(tag, candidates, naming))).toEqual([
      "2.40.0",
      undefined,
    ]);
  });

  it("reads its own form of a version unchanged", () => {
    fc.assert(
      fc.property(
        fc.oneof(fc.string(), fc.stringMatching(/^v?\d{1,3}\.\d{1,3}(\.\d)?[-a-c\d.+]{0,8}$/)),
        (text) => {
          const version = parseVersion(text);
          if (version) expect(parseVersion(version)).toBe(version);
        },
      ),
    );
  });
});

describe("a stack's environment", () => {
  it.each([
    "IMAGE=a:1",
    'IMAGE = "a:1" # pinned',
    "  - IMAGE: 'a:1'",
    "export IMAGE=a:1",
    "\uFEFFIMAGE=a:1\r\nB=2\r\n",
    "# IMAGE=b\nOLD_IMAGE=c\nIMAGE_2=d\n\nIMAGE=a:1",
  ])("changes only the value in %j", (environment) => {
    expect(readVariable(environment, "IMAGE").value).toBe("a:1");
    expect(writeVariable(environment, "IMAGE", "a:$&2").value).toBe(environment.split("a:1").join("a:$&2"));
  });

  it("refuses a variable that is missing or set twice", () => {
    expect(readVariable("B=2", "IMAGE").message).toContain("nowhere");
    expect(readVariable("IMAGE=a\nIMAGE=b", "IMAGE").message).toContain("more than once");
  });

  it("keeps every other byte", () => {
    fc.assert(
      fc.property(fc.string({ unit: "binary" }), fc.string({ unit: "binary" }), (before, after) => {
        expect(writeVariable(`${before}\nAPP_IMAGE=old\n${after}`, "APP_IMAGE", "new").value).toBe(
          `${before}\nAPP_IMAGE=new\n${after}`,
        );
      }),
    );
  });
});

describe("images and registries", () => {
  it("knows an image under each of its names, by digest where it has one", () => {
    expect(satisfies("docker.io/library/redis:7", "redis:7")).toBe(true);
    expect(satisfies(`acme/ody@${DIGEST}`, `acme/ody:v1@${DIGEST}`)).toBe(true);
    expect(satisfies("acme/ody:v1", `acme/ody:v1@${DIGEST}`)).toBe(false);
    expect(satisfies("ghcr.io/acme/ody:v1", "acme/ody:v1")).toBe(false);
  });

  it("takes apart any reference, and accepts nothing that could leave its line", () => {
    const host = fc.constantFrom("ghcr.io", "localhost:5000", "nas:5000");
    fc.assert(
      fc.property(
        host,
        fc.stringMatching(/^[a-z]{1,5}\/[a-z]{1,5}$/),
        fc.stringMatching(/^\w[\w.-]{0,9}$/),
        (host, repository, tag) => {
          expect(parseImage(`${host}/${repository}:${tag}@${DIGEST}`)).toEqual({
            host,
            repository,
            tag,
            digest: DIGEST,
          });
        },
      ),
    );
    fc.assert(
      fc.property(
        fc.string(),
        fc.constantFrom(...' \n$#"?'),
        (text, stray) => parseImage(`a${text}${stray}`) === undefined,
      ),
    );
  });

  it("reads a challenge whose values hold commas", () => {
    expect(bearerChallenge('Basic realm="x"')).toBeUndefined();
    const value = fc.string().filter((text) => !text.includes('"'));
    fc.assert(
      fc.property(value, value, (realm, scope) => {
        expect(bearerChallenge(`bearer scope="${scope},push", Realm="${realm}"`)).toEqual({
          realm,
          scope: `${scope},push`,
        });
      }),
    );
  });
});

describe("maintenance paths", () => {
  it("stay where they are when resolved as a URL", () => {
    const piece = fc.constantFrom("a", ".", "..", "/", "\\", "%2e", " ", "\n", "\u200b", "?", "#", "é");
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
        const path = `config/${pieces.join("")}`;
        if (!pathProblem(path))
          expect(decodeURI(new URL(path, "https://example.com/").pathname)).toBe(`/${path}`);
      }),
      { numRuns: 2000 },
    );
    expect(
      ["config/a", "configs/a", "app.yaml.bak"].map((path) => covers(["config/", "app.yaml"], path)),
    ).toEqual([true, false, false]);
  });

  it.each([
    ".github/workflows/a.yml",
    ".gitea/workflows/a.yml",
    "a/.Forgejo/b",
    ".woodpecker.yaml",
    ".gitlab-ci.yml",
    "docs/CODEOWNERS",
    ".ｇithub/a",
    "Scripts/ci.sh",
  ])("%s may be read and never written", (path) => {
    expect([forbidden(path, "read", ["scripts"]), forbidden(path, "write", ["scripts"])]).toEqual([
      undefined,
      expect.any(String),
    ]);
  });

  it.each([
    ".env",
    "a/.ENV.production",
    "secrets.local.env",
    "keys.local.env",
    "tls/site.key",
    "secrets/a",
    "pantheon.yaml",
  ])("%s may not be read", (path) => {
    expect(forbidden(path, "read", [])).toEqual(expect.any(String));
  });
});

describe("the broker's manifest", () => {
  const ody = { stack: "ody", service: "app", variable: "IMAGE", image: "acme/ody" };
  const komodo = { url: "http://127.0.0.1:9120", key: "KEY", secret: "SECRET" };

  it.each([
    [{ components: { ody } }, {}, "Add `broker.komodo`"],
    [{ komodo, components: { ody: { ...ody, image: "acme/ody:1" } } }, {}, "without a tag"],
    [
      { komodo, components: { ody: { ...ody, recovery: { backup: "b" } } } },
      {},
      "both `backup` and `restore`",
    ],
    [
      { komodo, components: { ody: { ...ody, releases: { forge: "hub", repository: "a/b" } } } },
      {},
      'no "hub"',
    ],
    [
      { komodo, components: { ody }, canary: { ...ody, stack: "ODY", tags: ["1.0", "1.1"] } },
      {},
      "Give the canary its own",
    ],
    [{ komodo, canary: { ...ody, tags: ["1.1", "1.0"] } }, {}, "the older first"],
    [
      {
        forges: { hub: { type: "GitHub" } },
        repositories: { lab: { forge: "hub", repository: "a/b", checks: [] } },
      },
      {},
      "at least one check",
    ],
    [{ komodo }, { connectors: { k: { type: "mcp", url: komodo.url, secret: "SECRET" } } }, "never holds"],
    [undefined, { tools: { "update.check": {} } }, "needs `broker.components`"],
    [undefined, { tools: { "maintenance.logs": {} } }, "`private` classification"],
  ])("names mistake %#", (broker, workload, message) => {
    const parsed = Manifest.safeParse({
      schema: "pantheon.deployment.v1",
      owner: { id: "ada" },
      broker,
      workloads: { ody: workload },
    });

    const problems = parsed.success ? manifestProblems(parsed.data) : parsed.error.issues;

    expect(problems.map((problem) => problem.message).join("\n")).toContain(message);
  });
});
