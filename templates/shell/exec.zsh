# One exec in zsh. The shell sources this, so that `cd` and `export` last.

__cs_end() {
  builtin printf '\033]7770;E;{{nonce}};%s\007' $? >/dev/tty
  zshexit_functions=(${zshexit_functions:#__cs_end})
}

# A pane that closes with its shell would take the exit code with it.
zshexit_functions+=(__cs_end)

builtin printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
{
  builtin eval {{command}}
} always {
  { __cs_end } 2>/dev/null
}
