# bash completion for cs. In ~/.bashrc: eval "$(cs completion bash)"
_cs_tmux() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <({{cs}} completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
  # The bash of macOS has no compopt.
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    dirs) compopt -o dirnames 2>/dev/null ;;
  esac
}
complete -F _cs_tmux cs cs-tmux
