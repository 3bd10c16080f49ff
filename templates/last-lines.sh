# usage: sh last-lines.sh [PROGRAM ARGUMENT...]
# Runs the program, and ends with its status once tmux has read all that was printed.
# tmux closes a pane as soon as its process has ended, and on a busy machine the last output is still on its way then.

# The keys that interrupt are the program's to handle, and this shell has nothing to say about how it ended.
trap : INT QUIT
exec 3>&2 2>/dev/null
[ $# -eq 0 ] || (exec "$@" 2>&3 3>&-)
status=$?

# tmux answers this query only after what came before it. Each read gives up after a second.
command exec </dev/tty >/dev/tty || exit "$status"
trap '' TTOU TTIN
if settings=$(stty -g) && stty -icanon -echo min 0 time 10; then
  printf '\033[5n'
  while read=$(dd bs=4096 count=1) && [ -n "$read" ]; do
    case $read in *'[0n'*) break ;; esac
  done
  stty "$settings"
fi
exit "$status"
