"""What `axs completion` prints for each shell."""

from axs_core.errors import UsageError

SCRIPTS = {
    "bash": r"""
_axs() {
    local line=${COMP_LINE:0:COMP_POINT} candidate
    # bash replaces only what follows the last = or : of a word.
    local word=${line##* }
    local kept=${word%"${word##*[=:]}"}
    COMPREPLY=()
    while IFS= read -r candidate; do
        [ -n "$candidate" ] && COMPREPLY+=("${candidate#"$kept"}")
    done < <(axs --complete "${line#* }" 2>/dev/null)
}
complete -o nospace -o default -F _axs axs
""",
    "zsh": r"""
_axs() {
    local -a candidates ended
    candidates=(${(f)"$(axs --complete "${(j: :)words[2,CURRENT-1]} $PREFIX" 2>/dev/null)"})
    (( $#candidates )) || { compset -P '*='; _files; return }
    ended=(${(M)candidates:#* })
    compadd -Q -- ${ended% }
    compadd -Q -S '' -- ${candidates:#* }
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -u }
compdef _axs axs
""",
}


def script_for(shell: str) -> str:
    if shell not in SCRIPTS:
        raise UsageError(f"tab completion supports {' and '.join(SCRIPTS)}, not {shell}")
    return SCRIPTS[shell].strip()
