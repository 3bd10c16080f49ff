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
# The lab's environment is built from nothing, apart from these, which lengthen or vary some tests.
rounds=$(env | grep -E '^[A-Z]+_(ROUNDS|SEED)=[0-9]+$' || true)
exec test/lab/lab run --agents "$agents" -- env $rounds "$@"
