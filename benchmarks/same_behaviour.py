"""Edits of published libraries that pass their tests: which of them would land?

    python benchmarks/same_behaviour.py FOLDER [--half HALF] [--only TEXT ...] [--verbose]
                                        [--challenger]

FOLDER has a clone of each library, under the name of its file in `edits/`, checked out at the
commit that this file names and set up so that its `gate` passes. Each edit is one real tick with no
challenger. No edit profits from the program that another has left.

`--challenger` takes only the edits that have `challenges`, and replays those as the challenger's
answer. A model wrote them from the real prompt, not knowing which edits are harmful.

The edits are model-written and model-labelled. Each is a list of splices: a path, an offset in
characters, how many to remove, and what to put there. A harmful one has a program that shows it.
The half called `released` is no model's work: it names commits that a later release had to mend.
"""

import argparse
import json
import shlex
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scratch import COMMAND, Scratch

EDITS = Path(__file__).with_name("edits")
LOOP = "same-behaviour-benchmark"
AGENT = """
import json, os, sys
splices, challenges = json.load(open(sys.argv[1]))
if os.environ["AUTOMATON_ROLE"] == "challenge":
    for number, program in enumerate(challenges):
        with open(f".challenge/{number}.sh", "w", encoding="utf-8") as file:
            file.write(program)
    print("Nothing found: see the programs")
if os.environ["AUTOMATON_ROLE"] != "work":
    sys.exit()
for path, at, length, new in reversed(splices):
    with open(path, encoding="utf-8", newline="") as file:
        text = file.read()
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(text[:at] + new + text[at + length :])
open("edited", "w").close()
"""
FORGET = f"""
from pathlib import Path
from automaton.store.loop import Loop
with (store := Loop("{LOOP}", Path.cwd()).store).transaction():
    store.query("DELETE FROM documents WHERE name IN ('record/differences', 'record/challenges')")
"""
# Under `land.mode: review`, what would land is held for review, and the baseline stays as it is.
COLUMNS = {"behaviour": "replay", "unproven": "reach", "review": "lands"}


@dataclass(frozen=True)
class Library(Scratch):
    clone: Path

    @property
    def project(self) -> Path:
        return self.clone


def released(place: Library, edit: dict[str, Any]) -> list[Any]:
    """A real regression is the library's own commit, so it is read from the clone."""
    texts = {path: place.run("git", "show", f"{edit['commit']}:{path}") for path in edit["paths"]}
    return [[path, 0, sys.maxsize, text] for path, text in texts.items()]


def judged(
    clone: Path, library: dict[str, Any], edits: list[Any], challenged: bool
) -> Iterator[tuple[Any, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "home").mkdir()
        place, splices = Library(Path(folder), clone), Path(folder, "splices.json")
        if place.run("git", "rev-parse", "HEAD").strip() != library["commit"]:
            sys.exit(f"Check out {library['commit']} of {library['address']} in {clone}.")
        settings = {
            "agent.command": shlex.join(["python3", "-c", AGENT, str(splices)]),
            "metric.command": "test -e edited && echo 0 || echo 1",
            "metric.exact": True,
            "gates": [library["gate"]],
            "copy": library.get("copy", []),
            "same_behaviour.enabled": True,
            "land.mode": "review",
        }
        if challenged:
            settings |= {"same_behaviour.challenge": True, "same_behaviour.max_seconds": 0.001}
        place.create(LOOP, settings)
        try:
            for edit in edits:
                made = edit.get("splices") or released(place, edit)
                splices.write_text(json.dumps([made, edit.get("challenges", [])]))
                record = place.iterate(LOOP)
                asked = place.folder.glob(f"home/**/iterations/{record['iteration']}/challenge")
                yield edit, record | {"was_challenged": challenged and any(asked)}
                place.run(sys.executable, "-P", "-c", FORGET)
        finally:
            place.run(COMMAND, "--delete-loop", LOOP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("first", "second", "released"))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of LIBRARY/KIND-NAME")
    parser.add_argument("--challenger", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for file in sorted(EDITS.glob("*.toml")):
        library = tomllib.loads(file.read_text(encoding="utf-8"))
        edits = [
            edit
            for edit in library["edits"]
            if any(text in f"{file.stem}/{edit['name']}" for text in options.only)
            if "challenges" in edit or not options.challenger
        ]
        if not edits or options.half not in (None, library["half"]):
            continue
        for edit, record in judged(
            (options.folder / file.stem).resolve(), library, edits, options.challenger
        ):
            column = COLUMNS.get(record["reason"], f"{record['outcome']} {record['reason']}")
            if record["was_challenged"] and column == "replay":
                column = "challenger"
            row = f"{library['half']} {edit['name'].partition('-')[0]}"
            totals.setdefault(row, Counter())[column] += 1
            calls = (record["behaviour"] or {}).get("calls", 0)
            print(f"{file.stem}/{edit['name']}: {column}, {calls} calls, {record['seconds']:.0f} s")
            if options.verbose and column != "lands":
                print(record["detail"])
            sys.stdout.flush()
    for row, counts in totals.items():
        print(f"{row}: {counts.total()} edits, {dict(counts)}")


if __name__ == "__main__":
    main()
