#!/bin/sh
# sh .challenge/try [PROGRAM...] runs programs before and after the change, and compares them.
# The sides take turns in this folder, since the project's environment may point at it.
cd "$(dirname "$0")/.." || exit
read -r before after <.challenge/sides
[ $# -gt 0 ] || set -- .challenge/*.sh
results=$(mktemp -d) || exit

show() {
    git read-tree --reset -u "$1" &&
        git ls-files -zo -X .challenge/spared | xargs -0 rm -f --
}

run() {
    show "$1" || exit
    scratch=$(mktemp -d) || exit
    TMPDIR=$scratch sh "$program" </dev/null >"$results/$2" 2>"$results/$2.err"
    code=$?
    printf '[exit %s]\n' "$code" >>"$results/$2"
    rm -rf "$scratch"
    return "$code"
}

for program in "$@"; do
    [ -f "$program" ] || program=.challenge/$program
    if ! run "$before" before; then
        echo "$program: DOES NOT COUNT, as it fails before the change"
        tail -n 20 "$results/before" "$results/before.err"
    elif [ "$(wc -c <"$results/before")" -gt 1048576 ]; then
        echo "$program: DOES NOT COUNT, as it prints more than 1 MiB"
    elif run "$after" after; cmp -s "$results/before" "$results/after"; then
        echo "$program: SAME on both sides. Its output starts:"
        head -n 40 "$results/before" | cut -c 1-300
        tail -n 5 "$results/before.err"
    elif run "$before" again; ! cmp -s "$results/before" "$results/again"; then
        echo "$program: DOES NOT COUNT, as two runs before the change differ"
        diff "$results/before" "$results/again" | head -n 20 | cut -c 1-300
    else
        echo "$program: DIFFERENT (< before, > after)"
        diff "$results/before" "$results/after" | head -n 40 | cut -c 1-300
        tail -n 5 "$results/after.err"
    fi
done
show "$after"
rm -rf "$results"
