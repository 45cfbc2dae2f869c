#!/bin/sh
# Updates Automaton, like `automaton --update`, and also where that command cannot start any more.

main() {
    home=${AUTOMATON_HOME:-$HOME/.automaton}
    command=$HOME/.local/bin/automaton
    if "$command" --version </dev/null >/dev/null 2>&1; then
        exec "$command" --update "$@" </dev/null
    fi
    if [ ! -f "$home/install.sh" ]; then
        printf 'Error: Automaton is not installed in %s.\nRun install.sh.\n' "$home" >&2
        return 1
    fi
    exec sh "$home/install.sh" --update "$@" </dev/null
}

{ main "$@"; }
