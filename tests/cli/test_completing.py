import os
import subprocess
import sys
from pathlib import Path

import pytest

from automaton.cli.verbs.completion import FILES, complete
from automaton.loops.lifecycle import create_loop
from tests.support import Project, require

# zsh completes only in a terminal, so a second zsh types into one.
ZSH = """
zmodload zsh/zpty
zpty inner zsh -f
zpty -w inner 'autoload compinit; compinit -uD; eval "$(automaton --completion zsh)"'
zpty -w inner 'automaton() { [[ $1 == --completion ]] && command automaton $@ || print GOT $@ END }'
zpty -w inner $'automaton --pause-l\\t tid\\t'
zpty -r inner seen '*GOT --*END*'
print -r -- ${seen##*GOT}
"""
BASH = """
eval "$(automaton --completion bash)"
for COMP_LINE in "automaton --pause-l" "automaton --tick tid"; do
    COMP_POINT=${#COMP_LINE}; _automaton; echo "${COMPREPLY[@]}"
done
"""
FISH = """
automaton --completion fish | source
complete -C 'automaton --pause-l'; complete -C 'automaton --tick tid'
"""


@pytest.fixture
def loops(project, tmp_path):
    create_loop("tidy", project.path, None, [])
    create_loop("speed", Project(tmp_path / "other", {"a": ""}).path, None, [])


def test_what_may_follow(loops, project):
    cases = {
        "--pause": ["--pause-loop"],
        "pause": ["pause-loop"],
        "--tick ": ["speed", "tidy"],
        "tick --json s": ["speed"],
        f"--project {project.path} --tick ": ["tidy"],
        "--tick tidy ": [],
        "--create-loop ": [],
        "--tick tidy --js": ["--json"],
        "--tick tidy --trig": [],
        "--install-schedule --interval 60 t": ["tidy"],
        "--install-schedule tidy --scheduler s": ["schtasks", "systemd"],
        "--install-schedule tidy --scheduler=l": ["--scheduler=launchd"],
        "--create-loop x --from-template li": ["lint"],
        "--configure-loop tidy --set schedule.w": ["schedule.window="],
        "--tick --project ": [FILES],
        "--project ": [FILES],
        "--nonsense ": [],
    }
    assert {line: complete(line.split(" ")) for line in cases} == cases


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_real_shell_completes_a_verb_and_a_loop(loops, shell):
    require(shell)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    result = subprocess.run(
        [shell, "-c", {"bash": BASH, "zsh": ZSH, "fish": FISH}[shell]],
        env=os.environ | {"PATH": path},
        cwd=Path.home(),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.stdout.split()[:2] == ["--pause-loop", "tidy"], result.stderr
