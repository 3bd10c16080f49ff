#compdef cs cs-tmux
# zsh completion for cs. In ~/.zshrc: source <(cs completion zsh)
_cs_tmux() {
  local -a answer
  local line="${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX"
  answer=("${(@f)$({{cs}} completion zsh --line="$line" 2>/dev/null)}")
  local kind=$answer[1]
  shift answer
  case $kind in
    words) _describe cs answer ;;
    files) compset -P 1 '--*='; _files ;;
    dirs) compset -P 1 '--*='; _files -/ ;;
  esac
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _cs_tmux "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
  compdef _cs_tmux cs cs-tmux
fi
