# shellcheck shell=bash
# Completion for bash. It reads the commands, flags and choices from --help, so it fits any release.

_memprofd() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 word command=serve commands help choices=
  commands=$("$program" --help 2>/dev/null | sed -n '/^Subcommands:/I,/^$/s/^  \([a-z]*\) .*/\1/p')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -- ]] && return
    [[ $command == serve && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] && command=$word
  done
  # One line for each flag, from its long name on. Releases of CLI11 differ in how they indent and wrap it.
  help=$("$program" "$command" --help 2>/dev/null | sed -Ez 's/ *\n {20,}/ /g; s/\n +(-., *)?--/\n--/g')

  if [[ $current == -* ]]; then
    choices=$(sed -n 's/^\(--[a-z-]*\).*/\1/p' <<<"$help")
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    choices=$(sed -En "s/^$previous (([a-z-]+\|)+[a-z-]+).*/\1/p; s/^$previous .* One of (.*)\.$/\1/p" <<<"$help")
  elif ((COMP_CWORD == 1)); then
    # Without a command, the first word is a profile.
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current"; compgen -f -- "$current")
    return
  fi
  # With no choice, bash offers files.
  mapfile -t COMPREPLY < <(compgen -W "${choices//[|,]/ }" -- "$current")
}

complete -o default -F _memprofd memprofd
