#!/bin/sh
# Installs Automaton. This script finds Python and clones; the program in the clone does the rest.
# Nothing runs before the last line, so a download that is cut short does nothing.

usage() {
    cat <<'TEXT'
Usage: sh install.sh [--repo URL] [--agent NAME] [--no-loop] [--skill] [--tour]

  --repo URL    What to clone. The default is $AUTOMATON_REPO, else the clone this script is in.
  --agent NAME  The coding agent for your loops and for self-improvement. It may cost money.
  --no-loop     Do not create the self-improvement loop, now or in an update.
  --skill       Also install a skill that teaches your own coding agent to use Automaton.
  --tour        Then watch a change land on a sample project, with no key and no money.
TEXT
}

fail() {
    printf 'Error: %s\n%s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

find_python() {
    for name in python3 python3.14 python3.13 python3.12 python3.11; do
        path=$(command -v "$name") || continue
        # Without Apple's tools this one only opens a dialog.
        if [ "$path" = /usr/bin/python3 ] && [ "$(uname)" = Darwin ]; then continue; fi
        "$path" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        printf '%s\n' "$path"
        return
    done
    command -v uv >/dev/null && uv run --quiet --no-project --python '>=3.11' \
        python -c 'import sys; print(sys.executable)'
}

surrounding_clone() {
    folder=$(dirname -- "$0")
    [ -f "$0" ] && [ -e "$folder/.git" ] && [ -d "$folder/src/automaton" ] &&
        CDPATH='' cd -- "$folder" && pwd -P
}

clone() {
    [ -n "$repo" ] || repo=$(surrounding_clone) ||
        fail "There is nothing to install from." \
            "Pass --repo URL, set AUTOMATON_REPO, or run install.sh inside a clone of Automaton."
    for left in "$home".new.*; do
        kill -0 "${left##*.}" 2>/dev/null || rm -rf -- "$left"
    done
    draft=$home.new.$$
    trap 'rm -rf -- "$draft"' EXIT
    echo "Cloning $repo"
    git -c advice.detachedHead=false clone --quiet --no-hardlinks -- "$repo" "$draft" ||
        fail "$repo cannot be cloned." "Check the address, the network and the free space."
    [ -f "$draft/$bootstrap" ] || fail "$repo is not Automaton." "Check the address."
    # Unlike mv, this cannot put the clone inside one that another installer has just made.
    if "$python" -I -c 'import os, sys; os.rename(*sys.argv[1:])' "$draft" "$home" 2>/dev/null; then
        cloned=yes
    elif [ ! -d "$home/.git" ]; then
        fail "$home is in the way: it is not a clone of Automaton." \
            "Move it aside, or set AUTOMATON_HOME to another folder."
    fi
}

main() {
    set -u
    repo=${AUTOMATON_REPO:-} agent='' flags='' cloned=''
    while [ $# -gt 0 ]; do
        case $1 in
        --repo=*) repo=${1#*=} ;;
        --agent=*) agent=${1#*=} ;;
        --repo | --agent)
            [ $# -gt 1 ] || fail "$1 needs a value." "$(usage)" 2
            if [ "$1" = --repo ]; then repo=$2; else agent=$2; fi
            shift
            ;;
        --no-loop | --skill | --tour | --update) flags="$flags $1" ;;
        -h | --help) usage && return ;;
        *) fail "$1 is not an option." "$(usage)" 2 ;;
        esac
        shift
    done
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
    trap 'exit 130' INT TERM HUP
    home=${AUTOMATON_HOME:-$HOME/.automaton}
    bootstrap=src/automaton/install/bootstrap.py
    git --version >/dev/null 2>&1 ||
        fail "git is not installed." "Install git 2.38 or newer (on a Mac: xcode-select --install)."
    python=$(find_python </dev/null) ||
        fail "There is no Python 3.11 or newer." "Install one, or install uv, which fetches one."
    [ -d "$home/.git" ] || clone </dev/null
    # shellcheck disable=SC2086 # flags holds only the words above
    "$python" -I -B "$home/$bootstrap" --repo="$repo" --agent="$agent" $flags </dev/null && return
    status=$?
    if [ -n "$cloned" ] && [ ! -f "$home/releases/current" ]; then rm -rf -- "$home"; fi
    return "$status"
}

{ main "$@"; }
