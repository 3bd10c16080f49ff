# One exec in fish. The shell sources this, so that `cd` and `set` last.

# Ctrl-C and `exit` abandon this file, and then the event marks the end.
function __cs_end --on-event fish_postexec
    set -l code $status
    builtin printf '\033]7770;E;{{nonce}};%s\007' $code >/dev/tty
    functions --erase __cs_end
    return $code
end

builtin printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
eval {{command}}
__cs_end
