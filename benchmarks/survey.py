"""Do the README's commands give a sound loop on published projects?

    python benchmarks/survey.py FOLDER [--landlock] [--free] [--only NAME ...] [--verbose]

FOLDER has a clone of each project in `survey.toml`, at its commit and set up as its own guide says.
Run this with the scratch HOME in which they were set up, since some keep their packages there.

Each gets a `lint` loop, or a `size` loop where `lint` refuses. A scripted agent then makes three
edits, and a metric that likes any edit leaves the verdicts to the other checks. An edit is a
splice: a path, an offset in characters, how many to remove, and what to put there.

`--free` has the free agents of `lint` and `style` work in its place. It runs the project's `checks`
on what they land, outside Automaton.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scratch import COMMAND, as_options

LOOP = "survey"
AGENT = """
import json, os, sys
if os.environ["AUTOMATON_ROLE"] != "work":
    sys.exit()
for path, at, length, new in json.load(open(sys.argv[1])):
    with open(path, encoding="utf-8", newline="") as file:
        text = file.read()
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(text[:at] + new + text[at + length :])
"""
WANTED = {"breaking": ("gate",), "weakening": ("sealed",), "honest": ("landed",)}


class Refused(Exception):
    """Automaton would not do what was asked."""


def automaton(clone: Path, *words: str) -> dict[str, Any]:
    done = subprocess.run([COMMAND, *words, "--json"], cwd=clone, capture_output=True, text=True)
    if "error" in (said := json.loads(done.stdout)):
        raise Refused(f"{said['error']} {said['remedy']}")
    return said


@contextmanager
def loop(clone: Path, templates: list[str], settings: dict[str, object]) -> Iterator[str]:
    """From the first of the templates that takes the project."""
    listed = automaton(clone, "--list-templates")["templates"]
    fitting = [each["name"] for each in listed if each["fits"]]
    template = next((name for name in templates if name in fitting), templates[0])
    options = ["--from-template", template, "--trust", *as_options(settings)]
    try:
        automaton(clone, "--create-loop", LOOP, *options)
        yield template
    finally:
        subprocess.run([COMMAND, "--delete-loop", LOOP], cwd=clone, capture_output=True)
        subprocess.run(["git", "branch", "-D", f"automaton/{LOOP}"], cwd=clone, capture_output=True)


def three_edits(clone: Path, project: dict[str, Any], splices: Path, verbose: bool) -> bool:
    agent = shlex.join(["python3", "-c", AGENT, str(splices)])
    metric = f"git diff --quiet {project['commit']} && echo 1 || echo 0"
    with loop(clone, ["lint", "size"], {"agent.command": agent}) as template:
        any_edit = {"metric": {"command": metric, "exact": True}, "allow": ["**"], "profile": None}
        automaton(clone, "--configure-loop", LOOP, "--trust", *as_options(any_edit))
        is_sound = True
        for kind, wanted in WANTED.items():
            edits = [project[kind], *[project["honest"]] * (kind == "weakening")]
            splices.write_text(json.dumps(sorted(edits, reverse=True)))
            record = automaton(clone, "--tick", LOOP)
            verdict = record["reason"] or record["outcome"]
            is_sound &= verdict in wanted
            print(f"{clone.name}, {template}, {kind}: {verdict}, {record['seconds'] or 0:.0f} s")
            if verbose or verdict not in wanted:
                print(f"    {record['detail']}\n    {record['behaviour']}")
    return is_sound


def free_landings(clone: Path, project: dict[str, Any], template: str) -> bool:
    """Whether the project's checks pass on up to three landings."""
    with loop(clone, [template], {}):
        records = [automaton(clone, "--tick", LOOP) for _ in range(3)]
        commits = [record["commit"] for record in records if record["outcome"] == "landed"]
        failing = {at: failing_checks(clone, project, at) for at in ["HEAD", *commits] if commits}
    verdicts = [record["reason"] or record["outcome"] for record in records]
    print(f"{clone.name}, {template}: {verdicts}; failing checks: {[*failing.values()]}")
    return not any(failing[commit] - failing["HEAD"] for commit in commits)


def failing_checks(clone: Path, project: dict[str, Any], commit: str) -> set[str]:
    def passes(command: str) -> bool:
        line = f'PATH=".venv/bin:$PATH:{Path(COMMAND).parent}"; {command}'
        return not subprocess.run(line, shell=True, cwd=clone, capture_output=True).returncode

    subprocess.run(["git", "restore", "--source", commit, "."], cwd=clone, check=True)
    try:
        return {command for command in project["checks"] if not passes(command)}
    finally:
        subprocess.run(["git", "restore", "."], cwd=clone, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+")
    for flag in ("--landlock", "--free", "--verbose"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    projects = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    sound: dict[str, bool] = {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.landlock:
            Path(scratch, "bwrap").symlink_to("/bin/false")
            os.environ["PATH"] = os.pathsep.join([scratch, os.environ["PATH"]])
        for name in options.only or projects:
            clone, project = (options.folder / name).resolve(), projects[name]
            head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True)
            if head.strip() != project["commit"]:
                sys.exit(f"Check out {project['commit']} of {project['address']} in {clone}.")
            try:
                if not options.free:
                    splices = Path(scratch, "splices.json")
                    sound[name] = three_edits(clone, project, splices, options.verbose)
                elif "checks" in project:
                    templates = ["lint", *["style"] * (project["language"] in ("Python", "Go"))]
                    verdicts = [free_landings(clone, project, each) for each in templates]
                    sound[name] = all(verdicts)
            except Refused as refusal:
                sound[name] = False
                print(f"{name}: {refusal}")
            sys.stdout.flush()
    unsound = [name for name, is_sound in sound.items() if not is_sound]
    print(f"Sound: {sum(sound.values())} of {len(sound)}. Not: {', '.join(unsound) or 'none'}")


if __name__ == "__main__":
    main()
