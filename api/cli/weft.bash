#!/bin/bash
# Completion for weft. Commands and options are read from its own help.
_weft() {
    local word=${COMP_WORDS[COMP_CWORD]} choices=
    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == --* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o -e '--[a-z-]*')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _weft weft
