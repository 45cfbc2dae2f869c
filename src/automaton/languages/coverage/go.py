"""Go's cover profiles."""

import re
from pathlib import Path

from automaton.languages.coverage.protocol import Lines, note
from automaton.languages.stand_ins import stand_in
from automaton.languages.tools.protocol import Site

# Without -coverpkg, a test counts only for its own package.
_COVERED = """case $1 in test)
    shift
    packages=$(go list -m -f '{{.Path}}/...' | paste -sd , -)
    exec go test -coverpkg="$packages" -coverprofile="$own/../$$.cover" "$@"
esac"""
_BLOCK = re.compile(r"(?m)^(.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+ [1-9]\d* (\d+)$")


class GoCover:
    def listen(self, folder: Path, variables: dict[str, str]) -> None:
        stand_in("go", _COVERED, folder, variables)

    def lines(self, site: Site, folder: Path) -> Lines:
        listed = site.run("go", "list", "-m", "-f", "{{.Path}} {{.Dir}}").out.splitlines()
        # Of two modules, one inside the other, the longer name comes first.
        modules = sorted((line.partition(" ")[::2] for line in listed), reverse=True)
        # Each package's tests list every block again.
        profiles = site.run("sh", "-c", 'cat "$0"/*.cover | sort -u', str(folder)).out
        lines: Lines = {}
        for name, first, last, count in _BLOCK.findall(profiles):
            homes = (top + name[len(m) :] for m, top in modules if name.startswith(f"{m}/"))
            path = site.relative(next(homes, name))
            for line in range(int(first), min(int(last), int(first) + 10_000) + 1):
                note(lines, path, line, count != "0")
        return lines
