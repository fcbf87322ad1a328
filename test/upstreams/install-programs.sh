#!/usr/bin/env bash
# Installs the programs that `npm run test:upstreams` needs, on Debian. Its npm packages install themselves.
set -euo pipefail
cd "$(dirname "$0")/../.."

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if ! command -v chromium >/dev/null || ! command -v docker-registry >/dev/null || ! command -v pgrep >/dev/null; then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium docker-registry procps
fi

[ -x .tools/gitea/bin/gitea ] || micromamba create -qy -p .tools/gitea -c conda-forge gitea
