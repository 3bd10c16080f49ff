# One exec in bash or sh. The shell sources this, so that `cd` and `export` last.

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
  command printf '\033]7770;E;{{nonce}};%s\007' "$__cs_status" >/dev/tty
  if __cs_has_trap '*__cs_end*EXIT'; then trap - EXIT; fi
  if __cs_has_trap '*__cs_end*INT'; then trap - INT; fi
  if [ -n "${BASH_VERSION-}" ]; then
    printf -v PROMPT_COMMAND %s "${PROMPT_COMMAND/'${__cs_hook-};'/}" || :
  fi
  unset __cs_hook __cs_word __cs_entry
  return "$__cs_status"
}

# A pane that closes with its shell would take the exit code with it.
__cs_has_trap '*EXIT' || trap '{ __cs_end; } 2>/dev/null' EXIT

# Ctrl-C abandons this file, so something else must then mark the end.
if [ -n "${BASH_VERSION-}" ]; then
  # Through a variable, which is empty in a child that inherits PROMPT_COMMAND.
  __cs_hook=__cs_end
  printf -v PROMPT_COMMAND %s '${__cs_hook-};'"${PROMPT_COMMAND-}" 2>/dev/null || :

  # The line that sourced this file is of no use in the history.
  builtin history 1 1<>{{notes}}
  read -r __cs_entry __cs_word <{{notes}} || :
  case $__cs_word in *{{nonce}}*) builtin history -d "$__cs_entry" ;; esac
else
  __cs_has_trap '*INT' || trap '__cs_end 130 2>/dev/null; kill -INT $$' INT
  # In a function, so that a `return` in the command comes back here.
  __cs_run() { command eval {{command}}; }
fi

command printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
# One line, as an open quote in the command leaves bash unable to parse a next one.
if [ -n "${BASH_VERSION-}" ]; then command eval {{command}}; else __cs_run; fi; { __cs_end; } 2>/dev/null
