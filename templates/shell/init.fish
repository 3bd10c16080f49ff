# Read through `fish -C`, after the user's own files: the marks that tell cs where the prompt is.
function __cs_run --on-event fish_preexec
    printf '\033]133;C;cs=1\007' >/dev/tty
end

function __cs_finish --on-event fish_postexec
    printf '\033]133;D;%s;cs=1\007' $status >/dev/tty
end

functions --copy fish_prompt __cs_user_prompt

function fish_prompt
    # The user's prompt runs first, so that it still sees the last command's status.
    set -l lines (__cs_user_prompt)
    printf '\033]133;A;cs=1\007%s\033]133;B;cs=1\007' (string join \n -- $lines | string collect)
end

# tmux would drop what is printed just before the shell ends.
set -g __cs_last_lines $CS_LAST_LINES
set -e CS_LAST_LINES
function __cs_exit --on-event fish_exit
    /bin/sh $__cs_last_lines
end
