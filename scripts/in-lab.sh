#!/usr/bin/env bash
# usage: in-lab.sh COMMAND...
# Installs the pinned agents into .cache once, then runs COMMAND in the lab (test/lab/README.md).
set -euo pipefail
cd "$(dirname "$0")/.."

agents=.cache/agents
pinned=$(sed -n '/^PACKAGES=(/,/^)/p' test/lab/lab)
if [ "$(cat "$agents/pinned" 2>/dev/null)" != "$pinned" ]; then
  test/lab/lab install "$agents"
  echo "$pinned" >"$agents/pinned"
fi
exec test/lab/lab run --agents "$agents" -- "$@"
