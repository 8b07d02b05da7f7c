#!/usr/bin/env bash
# Installs the peers under target/peers (or $ECHOLOT_PEERS). nginx, wrk, time and micromamba come from the system.
set -euo pipefail
peers=${ECHOLOT_PEERS:-$(dirname "$0")/../target/peers}
mkdir -p "$peers"

command -v nginx >/dev/null && command -v wrk >/dev/null && type -P time >/dev/null || {
  echo "install nginx, wrk and GNU time first; hurl also needs the libcurl, libxml2, OpenSSL and libclang headers" >&2
  exit 1
}
cargo install --root "$peers" --locked hurl@8.0.1 jaq
cargo install --root "$peers" --locked --no-default-features websocat
cargo install --root "$peers" --locked --path "$(dirname "$0")/rig" --target-dir "$peers/rig-build"
npm install --prefix "$peers" --no-audit --no-fund \
  @octokit/openapi @redocly/cli @stoplight/prism-cli @modelcontextprotocol/server-everything newman ws
python3 -m venv "$peers/venv"
"$peers/venv/bin/pip" install --quiet openai-agents schemathesis grpcio-health-checking grpcio-reflection
micromamba create --yes --quiet --prefix "$peers/conda" --channel conda-forge grpcurl mosquitto
ln -sf ../conda/bin/{grpcurl,mosquitto_pub,mosquitto_sub} ../conda/sbin/mosquitto "$peers/bin"
