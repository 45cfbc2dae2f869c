"""Stand-ins for the schedulers that cannot run here, with their documented exit codes.

Each keeps its units in `~/loaded/PROGRAM/` and its calls in `~/calls`. A file `~/fail-WORD` holds
exit codes, one a line, for the next calls that have WORD among their arguments.
"""

import shlex
import subprocess
import sys
from pathlib import Path

BARE_PATH = "/usr/bin:/bin"


def put_on_path(*programs):
    for program in programs:
        path = Path.home() / "bin" / program
        command = shlex.join([sys.executable, "-IS", __file__, program])
        path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        path.chmod(0o755)


def loaded(program):
    return sorted(path.name for path in (Path.home() / "loaded" / program).glob("*"))


def calls():
    path = Path.home() / "calls"
    return path.read_text().splitlines() if path.exists() else []


def fail(word, *codes):
    (Path.home() / f"fail-{word}").write_text("\n".join(map(str, codes)))


def start_bare(argv):
    bare = {"HOME": str(Path.home()), "PATH": BARE_PATH}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(argv, env=bare, start_new_session=True, **quiet)


def systemctl(units, _user, verb, *rest):
    unit = units / (rest[-1] if rest else "none")
    if verb == "enable":
        if not (Path.home() / ".config/systemd/user" / unit.name).exists():
            return 1
        unit.touch()
    elif verb == "disable":
        unit.unlink(missing_ok=True)
    elif verb == "is-enabled":
        print("enabled" if unit.exists() else "disabled")
        return int(not unit.exists())
    return 3 if verb == "is-active" and not unit.exists() else 0


def systemd_run(_units, *arguments):
    start_bare([word.replace("$$", "$") for word in arguments if not word.startswith("--")])


def loginctl(_units, *_):
    print("Linger=yes" if (Path.home() / "linger").exists() else "Linger=no")


def launchctl(units, verb, target, file=None):
    import plistlib

    if verb == "bootstrap":
        agent = plistlib.loads(Path(file).read_bytes())
        if (units / agent["Label"]).exists():
            return 5
        (units / agent["Label"]).write_bytes(Path(file).read_bytes())
        if agent.get("RunAtLoad"):
            start_bare(agent["ProgramArguments"])
        return 0
    if verb == "print-disabled":
        for label in units.with_name("disabled").glob("*"):
            print(f'\t\t"{label.name}" => disabled')
    unit = units / "".join(target.split("/")[2:])
    if not unit.exists():
        return {"bootout": 3, "print": 113}.get(verb, 0)
    if verb == "bootout":
        unit.unlink()
    return 0


def schtasks(units, verb, *rest):
    unit = units / rest[rest.index("/TN") + 1]
    if verb == "/Create":
        task = Path(rest[rest.index("/XML") + 1]).read_bytes()
        if not task.startswith(b"\xff\xfe") or (unit.exists() and "/F" not in rest):
            return 1
        unit.write_bytes(task)
    elif not unit.exists():
        return 1
    elif verb == "/Delete":
        unit.unlink()
    elif "/XML" in rest:
        sys.stdout.buffer.write(unit.read_bytes())
    return 0


def main(program, *arguments):
    home = Path.home()
    with (home / "calls").open("a") as log:
        log.write(" ".join([program, *arguments]) + "\n")
    for failure in home.glob("fail-*"):
        if failure.name[5:] in arguments and (codes := failure.read_text().split()):
            failure.write_text("\n".join(codes[1:]))
            return int(codes[0])
    units = home / "loaded" / program
    units.mkdir(parents=True, exist_ok=True)
    return globals()[program.replace("-", "_")](units, *arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
