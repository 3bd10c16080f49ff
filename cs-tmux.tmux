#!/bin/sh
# The TPM plugin. TPM only clones, so this asks the installed cs for its lines.

option() { tmux show-option -gqv "@cs-$1"; }

program=$(option command)
program=${program:-cs-tmux}
if ! command -v "$program" >/dev/null; then
  cause="cs-tmux is not on tmux's PATH; install it, or set @cs-command to its path"
  tmux display-message "$cause" 2>/dev/null
  echo "$cause" >&2
  exit 1
fi

set --
for name in prompt-key team-key dash-key; do
  key=$(option "$name")
  [ -z "$key" ] || set -- "$@" "--$name=$key"
done
[ "$(option menu)" != off ] || set -- "$@" --no-menu
[ "$(option status-segment)" != off ] || set -- "$@" --no-status

lines=$("$program" init tmux "$@") || exit
printf '%s\n' "$lines" | tmux source-file -
