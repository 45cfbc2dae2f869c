"""The script that a scheduler starts. It brings along what a scheduler's environment lacks."""

import getpass
import os
import shlex
from pathlib import Path

from automaton import paths
from automaton.loops.idle import FOLDER_VARIABLE
from automaton.loops.loop import Loop
from automaton.schedulers.standing import heartbeat_file, trouble_file
from automaton.system.environment import toolchain_variables
from automaton.system.files import write_atomic
from automaton.system.own_command import own_command


def stub_file(loop: Loop) -> Path:
    return loop.private / "automaton-loop-tick.sh"


def render_unit(name: str, **values: object) -> str:
    import jinja2

    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("units")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters["sh"] = lambda value: shlex.quote(str(value))
    return jinja.get_template(name).render(values)


def write_stub(loop: Loop) -> None:
    variables = {
        "HOME": str(Path.home()),
        "USER": getpass.getuser(),
        "PATH": os.pathsep.join(
            folder for folder in os.get_exec_path() if Path(folder).is_absolute()
        ),
        **toolchain_variables(),
        **paths.pinned(),
        FOLDER_VARIABLE: str(loop.folder),
    }
    text = render_unit(
        "tick.sh.j2",
        variables=variables,
        command=[*own_command(), "--tick", loop.name, "--project", loop.project, "--scheduled"],
        heartbeat=heartbeat_file(loop),
        trouble=trouble_file(loop),
    )
    stub, content = stub_file(loop), os.fsencode(text)
    if not stub.exists() or stub.read_bytes() != content:
        write_atomic(stub, content, mode=0o700)
