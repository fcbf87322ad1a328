const DOCKER_HUB = "docker.io";
const MAX_LENGTH = 500;

const REFERENCE =
  /^(?:((?:localhost|[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+)(?::\d+)?|[a-zA-Z0-9-]+:\d+)\/)?([a-z0-9][a-z0-9._-]*(?:\/[a-z0-9][a-z0-9._-]*)*)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$/;

interface Image {
  host: string;
  repository: string;
  tag?: string;
  digest?: string;
}

/** As Docker reads it, so `redis` and `docker.io/library/redis` are one image. */
export function parseImage(reference: string): Image | undefined {
  const [, written = DOCKER_HUB, path, tag, digest] =
    (reference.length <= MAX_LENGTH && REFERENCE.exec(reference)) || [];
  if (!path) return undefined;
  const host = written.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB);
  return {
    host,
    repository: host === DOCKER_HUB && !path.includes("/") ? `library/${path}` : path,
    tag,
    digest,
  };
}

export function isImageOf(reference: string, name: string): boolean {
  const [left, right] = [parseImage(reference), parseImage(name)];
  return left !== undefined && left.host === right?.host && left.repository === right.repository;
}

/** Whether a container that was started from `running` is what `pin` asks for. Beside a digest, a tag is a label. */
export function satisfies(running: string, pin: string): boolean {
  const [left, right] = [parseImage(running), parseImage(pin)];
  return (
    isImageOf(running, pin) && left?.digest === right?.digest && (!!right?.digest || left?.tag === right?.tag)
  );
}

export function registryOf(name: string): { url: string; tokenUrl?: string } {
  const host = parseImage(name)?.host;
  return host === DOCKER_HUB
    ? { url: "https://registry-1.docker.io", tokenUrl: "https://auth.docker.io" }
    : { url: `https://${host}` };
}
