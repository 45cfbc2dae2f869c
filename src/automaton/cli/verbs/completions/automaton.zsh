#compdef automaton
# Completion of automaton for zsh.
_automaton() {
    local -a found
    found=(${(f)"$(automaton --completion zsh --complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    if [[ $found[1] == :files ]]; then
        _files
    else
        compadd -S '' -- ${(M)found:#*=}
        compadd -- ${found:#*=}
    fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _automaton "$@"
else
    compdef _automaton automaton
fi
