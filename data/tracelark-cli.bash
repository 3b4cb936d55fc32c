# shellcheck shell=bash
# Completion for tracelark-cli. It asks the program for its verbs, options and sessions.

# Adds the lines of standard input that begin with the word at the cursor.
_tracelark_cli_offer() {
    local word quoted
    while IFS= read -r word; do
        printf -v quoted %q "$word"
        [[ $quoted == "$cur"* ]] && COMPREPLY+=("$quoted")
    done
}

# The value of an option, by what the help calls it.
_tracelark_cli_value() {
    case $1 in
    PID) _pids ;;
    PROFILE)
        _filedir tlprofile
        _tracelark_cli_offer < <(sed -n 's/.*=PROFILE .*: \(.*\) or a file$/\1/p' <<<"$help" | tr -s ', ' '\n')
        ;;
    *FILE* | *PATH* | *OUT* | *FOLDER*) _filedir ;;
    *'|'*) _tracelark_cli_offer < <(tr '|' '\n' <<<"$1") ;;
    esac
}

_tracelark_cli() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return
    local program=${1/#\~/$HOME} verb=${words[1]} help value i

    if ((cword == 1)); then
        _tracelark_cli_offer < <("$program" --help 2>/dev/null | sed -n '/^Verbs:/,/^$/s/^  \([^ ]*\).*/\1/p')
        [[ $cur == -* ]] && _tracelark_cli_offer <<<$'--help\n--version'
        return 0
    fi
    help=$("$program" "$verb" --help 2>/dev/null) || return 0

    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            if [[ $help == *'[-- COMMAND'* ]]; then
                _command_offset $((i + 1))
            else
                _filedir
            fi
            return 0
        fi
    done

    [[ $prev =~ ^--?[a-z][a-z-]*$ ]] &&
        value=$(sed -nE "s/^  (-., )?$prev=([^ ]+).*/\2/p; s/^  $prev, --[a-z-]+=([^ ]+).*/\1/p" <<<"$help")
    if [[ ${value-} ]]; then
        _tracelark_cli_value "$value"
    elif [[ $cur == -* ]]; then
        _tracelark_cli_offer < <(sed -nE 's/^  (-., )?(--[a-z-]+=?).*/\2/p' <<<"$help")
        [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
    elif [[ $help =~ $verb\ \[OPTION[^\ ]*\ \[?NAME ]]; then
        # A name that the table would have to quote is not offered.
        ((cword == 2)) && [[ $verb != start ]] &&
            _tracelark_cli_offer < <("$program" query --format=csv 2>/dev/null | sed -nE "2,\$s/^([^\"'][^,]*),.*/\1/p")
    else
        _filedir
    fi
    return 0
}

complete -F _tracelark_cli tracelark-cli
