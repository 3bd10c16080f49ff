# One exec in bash or sh. The shell sources this, so that `cd` and `export` last.

# Sets __cs_now to the options that an exec may change for itself alone, as arguments of `set`.
__cs_options() {
  __cs_now=
  for __cs_word in "$@"; do
    case $- in *$__cs_word*) __cs_now="$__cs_now -$__cs_word" ;; *) __cs_now="$__cs_now +$__cs_word" ;; esac
  done
  [ -n "${BASH_VERSION-}" ] || return 0
  if [ -o pipefail ]; then __cs_now="$__cs_now -o pipefail"; else __cs_now="$__cs_now +o pipefail"; fi
}

# The notes are written over in place, as truncating a file makes some file systems flush it.
__cs_has_trap() {
  { trap; command printf '__cs_notes_end\n'; } 1<>{{notes}}
  while read -r __cs_word && [ "$__cs_word" != __cs_notes_end ]; do
    case $__cs_word in $1) return 0 ;; esac
  done <{{notes}}
  return 1
}

__cs_end() {
  __cs_status=${1-$?}
  set +e
  command printf '\033]7770;E;{{nonce}};%s\007' "$__cs_status" >/dev/tty
  if __cs_has_trap '*__cs_exit*EXIT'; then
    trap - EXIT
    [ -z "${__cs_last_lines-}" ] || trap '/bin/sh "$__cs_last_lines"' EXIT
  fi
  if __cs_has_trap '*__cs_end*INT'; then trap - INT; fi
  if [ -n "${BASH_VERSION-}" ]; then
    if __cs_has_trap '*__cs_failed*ERR'; then trap - ERR; fi
    __cs_word='${__cs_hook-} && :;'
    __cs_word=${PROMPT_COMMAND/"$__cs_word"/}
    printf -v PROMPT_COMMAND %s "$__cs_word"
  fi
  for __cs_word in {{pagers}}; do
    command eval "__cs_entry=\$__cs_was_$__cs_word __cs_now=\${$__cs_word-}; unset __cs_was_$__cs_word"
    [ "$__cs_now" = cat ] || continue
    if [ -n "$__cs_entry" ]; then command export "$__cs_word$__cs_entry"; else command unset "$__cs_word"; fi
  done

  # The next exec gets these options back. The prompt gets the person's.
  __cs_options a C f u v x
  if [ "$__cs_now" = "$__cs_lasting" ]; then unset __cs_carried; else __cs_carried=$__cs_now; fi
  eval "set $__cs_theirs"
  unset __cs_hook __cs_word __cs_entry __cs_now __cs_first __cs_lasting __cs_theirs
  case $- in *e*) return 0 ;; esac
  return "$__cs_status"
}

# Under `set -e` a failure leaves each function in turn, and then this file, but not the shell.
__cs_failed() {
  __cs_status=$?
  case $- in *e*) [ "$BASH_SUBSHELL" = 0 ] && [ -n "${__cs_hook-}" ] || return 1 ;; *) return 1 ;; esac
  [ -z "${BASH_SOURCE[2]-}" ] || return 0
  __cs_end "$__cs_status"
  __cs_status=$?
}

# A pane that closes with its shell would take the exit code with it. Where `set -e` cannot be stopped from
# ending the shell, a new one takes its place.
__cs_exit() {
  set -- "$?" "$-"
  __cs_end "$1" || :
  case $1 in 0 | 129 | 143) set -- "$1" '' ;; esac
  case $2 in *e*) ;; *) /bin/sh {{lastLines}}; return 0 ;; esac
  command printf '%s\n' '[set -e ended the shell; this one has its directory and exported variables]' >/dev/tty
  exec {{shell}} </dev/tty >/dev/tty 2>&1
}

__cs_options a C f u v x
__cs_lasting=$__cs_now
if [ -n "${BASH_VERSION-}" ]; then __cs_options a C f u v x e m t E; else __cs_options a C f u v x e m; fi
__cs_theirs=$__cs_now
__cs_first=${__cs_carried:+set $__cs_carried;}
case $- in *e*) __cs_first="set -e;$__cs_first" ;; esac
set +e

for __cs_word in {{pagers}}; do
  command eval "__cs_was_$__cs_word=\${$__cs_word+=\$$__cs_word}"
  command export "$__cs_word=cat"
done 2>/dev/null

# That of a tab's own shell only waits for tmux, which this one does too.
if ! __cs_has_trap '*EXIT' || case $__cs_word in *__cs_last_lines*) ;; *) false ;; esac; then
  trap '{ __cs_exit; } 2>/dev/null' EXIT
fi

# Ctrl-C abandons this file, so something else must then mark the end.
if [ -n "${BASH_VERSION-}" ]; then
  # Through a variable, which is empty in a child that inherits PROMPT_COMMAND.
  __cs_hook=__cs_end
  printf -v PROMPT_COMMAND %s '${__cs_hook-} && :;'"${PROMPT_COMMAND-}" 2>/dev/null

  # Without -E a function has no ERR trap, and cannot see one.
  set -E
  if __cs_has_trap '*ERR'; then
    case $__cs_theirs in *+E*) set +E ;; esac
  else
    trap '{ __cs_failed && return "$__cs_status"; } 2>/dev/null' ERR
  fi

  # The line that sourced this file is of no use in the history.
  builtin history 1 1<>{{notes}}
  IFS=' ' read -r __cs_entry __cs_word <{{notes}}
  case $__cs_word in *{{nonce}}*) builtin history -d "$__cs_entry" ;; esac
else
  __cs_has_trap '*INT' || trap '__cs_end 130 2>/dev/null; kill -INT $$' INT
  # In a function, so that a `return` in the command comes back here.
  __cs_run() { command eval "$__cs_first"{{command}}; }
fi

command printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
# One line, as an open quote in the command leaves bash unable to parse a next one.
if [ -n "${BASH_VERSION-}" ]; then command eval "$__cs_first"{{command}}; else __cs_run; fi; { __cs_end; } 2>/dev/null
