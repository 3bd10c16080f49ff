# fish completion for cs. In ~/.config/fish/config.fish: cs completion fish | source
function __cs_tmux_complete
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l answer ({{cs}} completion fish --line="$line" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case files
            complete --do-complete="__cs_tmux_no_such_command "(commandline --current-token --cut-at-cursor)
        case dirs
            __fish_complete_directories (commandline --current-token --cut-at-cursor)
    end
end

for name in cs cs-tmux
    complete --command $name --erase
    complete --command $name --no-files --arguments '(__cs_tmux_complete)'
end
