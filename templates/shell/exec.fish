# One exec in fish. The shell sources this, so that `cd` and `set` last.

# Ctrl-C and `exit` abandon this file, and then the event marks the end.
function __cs_end --on-event fish_postexec
    set -l code $status
    builtin printf '\033]7770;E;{{nonce}};%s\007' $code >/dev/tty
    status job-control $__cs_job_control
    set --erase __cs_job_control
    functions --erase __cs_end
    return $code
end

# In a sourced file, programs would share the shell's process group, and so pass for it.
set -g __cs_job_control interactive
status is-full-job-control; and set __cs_job_control full
status is-no-job-control; and set __cs_job_control none
status job-control full

# Local to this file, so they go with it.
set --local __cs_pagers {{pagers}}
eval 'set --local --export '$__cs_pagers' cat;'

builtin printf '%s\n\033]7770;S;{{nonce}}\007' {{banner}} >/dev/tty
eval {{command}}
__cs_end
