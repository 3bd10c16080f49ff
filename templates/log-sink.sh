# usage: sh log-sink.sh DIR SEGMENT_BYTES
# Appends a pane's output to files named after the offset of their first byte, and keeps the newest two.
# It is a child of tmux, so the log goes on while the daemon is down.
umask 077
cd "$1" || exit
start=0
for file in *; do
  case $file in *[!0-9]*) ;; *) [ "$file" -le "$start" ] || start=$file ;; esac
done
: >>"$start"
before=$(($(wc -c <"$start")))

# dd passes on each read at once, and stops now and then so that the size can be checked.
reads=$(($2 / 16384 + 16))
while dd bs=65536 count=$reads >>"$start" 2>/dev/null; do
  size=$(($(wc -c <"$start")))
  [ "$size" -gt "$before" ] || break
  before=$size
  [ "$size" -ge "$2" ] || continue
  for file in *; do [ "$file" = "$start" ] || rm -f "$file"; done
  start=$((start + size))
  before=0
done 2>/dev/null

# Wakes whoever watches the log, as the pane may be gone.
chmod 600 "$start" 2>/dev/null
