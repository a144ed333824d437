#!/usr/bin/env bash
# Bash completion for plimsoll and plimsoll-provider. Commands and flags are read from --help, so
# that they are always those of the program that is installed.

_plimsoll() {
  local program=$1 word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}
  local command=() commands given choices

  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=''
  elif [[ $flag == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  commands=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]\{1,\}\) .*/\1/p')
  for given in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if ((${#command[@]} == 0)) && grep -qxF -e "$given" <<<"$commands"; then command=("$given"); fi
  done

  if [[ $flag == -o || $flag == --output ]]; then
    choices='table json yaml'
  elif [[ $word == -* ]]; then
    choices=$("$program" "${command[@]}" --help | sed -n 's/^  \(-.,\)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  else
    return 0 # Bash then offers file names.
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _plimsoll plimsoll plimsoll-provider
