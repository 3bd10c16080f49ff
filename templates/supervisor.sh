# usage: sh supervisor.sh NODE DAEMON TMUX_SOCKET RUNTIME_DIR
# Runs the daemon again when it crashes or asks for that (70), or is killed by a signal. Any other exit is final.
node=$1
ended=''
trap 'ended=${ended:-terminated}' TERM
# This has no terminal, so a hang-up is systemd ending the processes of a login that is over.
trap 'ended=with-login' HUP
while [ -z "$ended" ]; do
  # It may have been uninstalled meanwhile.
  [ -x "$node" ] || node=node
  # Left alone, V8 grows its young generation to 48 MB and seldom gives it back.
  "$node" --max-semi-space-size=2 "$2" "$3"
  code=$?
  [ "$ended" = with-login ] && break
  [ "$code" -eq 70 ] || [ "$code" -gt 128 ] || exit "$code"
  # A crash may come again at once, and must not spin.
  [ "$code" -eq 137 ] || sleep 0.5
done
[ "$ended" = with-login ] || exit 0

# A tmux server that outlives the login starts the daemon again, as its own child and with the same variables.
umask 077
export CS_SUPERVISOR="$0" CS_NODE="$1" CS_DAEMON="$2" CS_SOCKET="$3" CS_RUNTIME="$4"
{
  echo 'rm -f "$0"'
  export -p
  echo 'set -- "$CS_SUPERVISOR" "$CS_NODE" "$CS_DAEMON" "$CS_SOCKET" "$CS_RUNTIME"'
  echo 'unset CS_SUPERVISOR CS_NODE CS_DAEMON CS_SOCKET CS_RUNTIME TMUX TMUX_PANE'
  echo 'cd / && /bin/sh "$@" </dev/null >/dev/null 2>&1 &'
} >"$4/hand-over.sh"
tmux -S "$3" set-option -g @cs-hand-over "$4/hand-over.sh" \; run-shell '/bin/sh #{q:@cs-hand-over}' || rm -f "$4/hand-over.sh"
