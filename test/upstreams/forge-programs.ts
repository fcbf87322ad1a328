import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { sha256 } from "../../shared/crypto/hash.ts";
import { until } from "../support/deployment.ts";

const NOBODY = 65534;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await server[Symbol.asyncDispose]();
  return port;
}

/** Runs a server until it answers at `url`, and gives the function that stops it and removes its folder. */
async function serve(dir, url, command, args, options = {}) {
  const child = spawn(command, args, { ...options, stdio: "ignore" });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };
  await until(
    () =>
      fetch(url).then(
        ({ ok }) => ok,
        () => child.exitCode !== null && Promise.reject(new Error(`${command} exited`)),
      ),
    120_000,
    100,
  ).catch(async (error) => {
    await stop();
    throw error;
  });
  return stop;
}

/** A real Gitea with one user, `ada`. `api` calls it as her. */
export async function startGitea() {
  const program = realpathSync(join(import.meta.dirname, "../../.tools/gitea/bin/gitea"));
  const dir = mkdtempSync(join(tmpdir(), "pantheon-gitea-"));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = join(dir, "app.ini");
  writeFileSync(
    config,
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${url}/\nOFFLINE_MODE=true\nDISABLE_SSH=true
[database]\nDB_TYPE=sqlite3\nPATH=${dir}/gitea.db\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=20000
[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n[actions]\nENABLED=false\n[log]\nLEVEL=Error\n`,
  );
  // Gitea refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) for (const path of [dir, config]) chownSync(path, NOBODY, NOBODY);
  const env = {
    HOME: dir,
    USER: "gitea",
    GITEA_WORK_DIR: dir,
    PATH: dirname(program) + delimiter + process.env.PATH,
  };
  const options = { ...user, cwd: dir, env };
  const run = async (line) =>
    (await promisify(execFile)(program, [...line.split(" "), "--config", config], options)).stdout;
  await run("migrate");
  await run(
    "admin user create --username ada --random-password --email ada@example.com --must-change-password=false",
  );
  const token = (await run("admin user generate-access-token --username ada --scopes all --raw")).trim();
  const stop = await serve(dir, `${url}/api/healthz`, program, ["web", "--config", config], options);

  async function api(path, body) {
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }
  return { url, token, api, stop, finishBackgroundWork: () => run("manager flush-queues") };
}

/** A real OCI registry. `push` stores an index of two platforms under a tag, and gives the index's digest. */
export async function startRegistry() {
  const dir = mkdtempSync(join(tmpdir(), "pantheon-registry-"));
  const addr = `127.0.0.1:${await freePort()}`;
  const url = `http://${addr}`;
  writeFileSync(
    join(dir, "config.yml"),
    stringify({ version: "0.1", storage: { inmemory: {} }, http: { addr } }),
  );
  const stop = await serve(dir, `${url}/v2/`, "docker-registry", ["serve", join(dir, "config.yml")]);

  async function put(addressOf, mediaType, content) {
    const body = JSON.stringify(content);
    const digest = `sha256:${sha256(body)}`;
    const response = await fetch(await addressOf(digest), {
      method: "PUT",
      headers: { "content-type": mediaType },
      body,
    });
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    return { mediaType, digest, size: body.length };
  }

  async function push(name, tag, [indexType, manifestType, configType]) {
    const upload = async (digest) =>
      `${(await fetch(`${url}/v2/${name}/blobs/uploads/`, { method: "POST" })).headers.get("location")}&digest=${digest}`;
    const putManifest = (reference, mediaType, fields) =>
      put((digest) => `${url}/v2/${name}/manifests/${reference ?? digest}`, mediaType, {
        schemaVersion: 2,
        mediaType,
        ...fields,
      });
    const manifests = [];
    for (const architecture of ["amd64", "arm64"]) {
      const platform = { architecture, os: "linux" };
      const config = {
        ...(await put(upload, "application/octet-stream", { ...platform, tag })),
        mediaType: configType,
      };
      manifests.push({ ...(await putManifest(undefined, manifestType, { config, layers: [] })), platform });
    }
    return (await putManifest(tag, indexType, { manifests })).digest;
  }
  return { url, push, stop };
}

export const OCI_TYPES = ["index", "manifest", "config"].map(
  (kind) => `application/vnd.oci.image.${kind}.v1+json`,
);
export const DOCKER_TYPES = [
  "distribution.manifest.list.v2",
  "distribution.manifest.v2",
  "container.image.v1",
].map((kind) => `application/vnd.docker.${kind}+json`);
