# usage: sh supervisor.sh NODE ARGUMENT...
# Runs the daemon again when it crashes or asks for that (70), or is killed by a signal. Any other exit is final.
node=$1
shift
while :; do
  # It may have been uninstalled meanwhile.
  [ -x "$node" ] || node=node
  # Left alone, V8 grows its young generation to 48 MB and seldom gives it back.
  "$node" --max-semi-space-size=2 "$@"
  code=$?
  [ "$code" -eq 70 ] || [ "$code" -gt 128 ] || exit "$code"
  # A crash may come again at once, and must not spin.
  [ "$code" -eq 137 ] || sleep 0.5
done
