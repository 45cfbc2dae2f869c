#!/bin/sh
# Automaton's launcher. It runs the current release, or goes back to the previous one.
export AUTOMATON_HOME=@HOME@ AUTOMATON_LAUNCHER=@LAUNCHER@
releases=$AUTOMATON_HOME/releases

starts() {
    [ -f "$releases/$1/start.py" ] || return
    # An odd code, because a damaged program may well exit 0.
    "$releases/$1/bin/python" -I -S -c 'raise SystemExit(73)' </dev/null >/dev/null 2>&1
    [ $? = 73 ]
}

{ read -r release <"$releases/current"; } 2>/dev/null
if [ "$release" = "${AUTOMATON_BROKEN:-}" ] || ! starts "$release"; then
    { read -r previous <"$releases/previous"; } 2>/dev/null
    if [ "$previous" = "$release" ] || ! starts "$previous"; then
        printf 'Error: No release of Automaton can start, perhaps because Python was upgraded.\n' >&2
        printf 'Build a new one: sh "%s/update.sh"\n' "$AUTOMATON_HOME" >&2
        exit 1
    fi
    printf 'Release %s does not work. Going back to %s.\n' "$release" "$previous" >&2
    touch "$releases/${release%-*}.refused"
    release=$previous
    echo "$release" >"$releases/current.$$" && mv -f "$releases/current.$$" "$releases/current"
fi
for package in "$releases/$release"/lib/*/site-packages/automaton; do
    if [ -d "$package/engine" ]; then
        printf 'Release %s cannot change loops that a newer one has opened. Run: automaton --update\n' "$release" >&2
    fi
done
unset AUTOMATON_BROKEN
exec "$releases/$release/bin/python" -I "$releases/$release/start.py" "$@"
