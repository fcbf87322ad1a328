import type { Bindings } from "../../platform/settings.ts";
import { reach } from "../../platform/upstream.ts";
import { JsonApi } from "../json-api.ts";
import type { ForgeSettings } from "../settings.ts";
import type { Forge } from "./forge.ts";
import { Gitea } from "./gitea.ts";
import { GitHub } from "./github.ts";

const GITHUB_HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };

export function openForge({ type, upstream }: ForgeSettings, repository: string, env: Bindings): Forge {
  const root = upstream.url.replace(/(\/api\/v1)?\/*$/, "");
  if (type === "github") {
    const send = reach({ ...upstream, url: `${root}/repos/${repository}` }, env);
    return new GitHub(new JsonApi("GitHub", send, GITHUB_HEADERS), repository);
  }
  const url = `${root}/api/v1/repos/${repository}`;
  const send = reach({ ...upstream, url }, env, (token) => ({ authorization: `token ${token}` }));
  return new Gitea(new JsonApi("Gitea", send), repository);
}
