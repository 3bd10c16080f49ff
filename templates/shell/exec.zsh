# One exec in zsh. The shell sources this, so that `cd` and `export` last.

# Sets __cs_now to those options as they stand, as arguments of `set`.
__cs_options() {
  local name
  typeset -g __cs_now=
  for name in "$@"; do
    if [[ -o $name ]]; then __cs_now+=" -o $name"; else __cs_now+=" +o $name"; fi
  done
}

__cs_end() {
  builtin printf '\033]7770;E;{{nonce}};%s\007' "$1" >/dev/tty
  emulate -L zsh
  zshexit_functions=(${zshexit_functions:#__cs_exit})
  local name
  for name in {{pagers}}; do
    [[ ${(P)name} == cat ]] || continue
    unset $name
    eval $__cs_pagers[$name]
  done
}

# A pane that closes with its shell would take the exit code with it.
__cs_exit() {
  local code=$?
  (( ZSH_SUBSHELL )) && return
  __cs_end $code
  /bin/sh {{lastLines}}
}

# Where `set -e` cannot be stopped from ending the shell, a new one takes its place.
__cs_replace() {
  local code=$?
  if [[ -o errexit && $code != 0 && $ZSH_SUBSHELL == 0 ]]; then
    __cs_end $code
    builtin print '[set -e ended the shell; this one has its directory and exported variables]' >/dev/tty
    exec {{shell}} </dev/tty >/dev/tty 2>&1
  fi
}

__cs_stop_pagers() {
  emulate -L zsh
  typeset -gA __cs_pagers=()
  local name kind
  for name in {{pagers}}; do
    kind=${(Pt)name}
    [[ $kind != *readonly* ]] || continue
    [[ -z $kind ]] || __cs_pagers[$name]="typeset -g ${${${(M)kind:#*export*}:+-x}:-+x} $name=${(Pq)name}"
    export $name=cat
  done
}

# Reads the list of traps from the notes, as a function cannot see the shell's EXIT trap.
__cs_has_trap() {
  emulate -L zsh
  local line
  while read -r line && [[ $line != __cs_notes_end ]]; do
    [[ $line != $~1 ]] || return 0
  done <{{notes}}
  return 1
}

__cs_options allexport clobber glob pipefail unset verbose xtrace
__cs_lasting=$__cs_now
__cs_options errexit errreturn monitor promptpercent zle
__cs_theirs=$__cs_lasting$__cs_now
__cs_stop_pagers
zshexit_functions+=(__cs_exit)

# The notes are written over in place, as truncating a file makes some file systems flush it.
{ trap; builtin print __cs_notes_end; } 1<>{{notes}}
__cs_has_trap '(TRAPEXIT *|* EXIT)' || trap __cs_replace EXIT
# Under `set -e` a failure abandons the command as Ctrl-C would, and spares the shell.
__cs_has_trap '(TRAP(Z|)ERR *|* (Z|)ERR)' || TRAPZERR() {
  {
    local code=$?
    if [[ -o errexit && $ZSH_SUBSHELL == 0 ]]; then set +e; typeset -g __cs_failed=$code; kill -INT $$; return $code; fi
  } 2>/dev/null
}

builtin printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
{
  builtin eval "${__cs_carried:+set $__cs_carried;}"{{command}}
} always {
  {
    __cs_status=${__cs_failed-$?}
    set +e +o errreturn
    __cs_end $__cs_status
    { trap; builtin print __cs_notes_end; } 1<>{{notes}}
    if __cs_has_trap '*__cs_failed*'; then trap - ZERR; fi
    if __cs_has_trap '*__cs_replace*'; then trap - EXIT; fi

    # The next exec gets these options back. The prompt gets the person's.
    __cs_options allexport clobber glob pipefail unset verbose xtrace
    if [[ $__cs_now == "$__cs_lasting" ]]; then unset __cs_carried; else __cs_carried=$__cs_now; fi
    eval "set $__cs_theirs"
    unset __cs_failed __cs_now __cs_lasting __cs_theirs __cs_pagers
    # With the person's own `set -e`, the line that sourced this file must not fail.
    if [[ -o errexit ]]; then return 0; fi
  } 2>/dev/null
}
