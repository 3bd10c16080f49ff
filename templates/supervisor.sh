# usage: sh supervisor.sh COMMAND...
# Runs the daemon again when it crashes (70) or is killed by a signal. Any other exit is final.
while :; do
  "$@"
  code=$?
  [ "$code" -eq 70 ] || [ "$code" -gt 128 ] || exit "$code"
  # A crash may come again at once, and must not spin.
  [ "$code" -eq 137 ] || sleep 0.5
done
