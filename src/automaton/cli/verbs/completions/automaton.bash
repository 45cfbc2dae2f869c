# Completion of automaton for bash.
_automaton() {
    local typed=${COMP_LINE:0:COMP_POINT} words candidate last
    # bash splits its own list of words at = and :, so the line is split afresh.
    # shellcheck disable=SC2162 # a backslash before a space has to join the two
    read -a words <<<"$typed"
    [[ $typed == *[^\\][[:space:]] ]] && words+=("")
    last=${words[${#words[@]} - 1]}
    COMPREPLY=()
    while IFS= read -r candidate; do
        if [[ $candidate == :files ]]; then
            compopt -o default 2>/dev/null
        else
            [[ $candidate == *= ]] && compopt -o nospace 2>/dev/null
            [[ $last == *=* ]] && candidate=${candidate#*=}
            COMPREPLY+=("$candidate")
        fi
    done < <(automaton --completion bash --complete -- "${words[@]:1}" 2>/dev/null)
    return 0
}
complete -F _automaton automaton
