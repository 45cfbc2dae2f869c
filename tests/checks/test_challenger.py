"""The challenger. A script plays it, and its programs run for real."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from automaton.checks.behaviour.challenge import trial
from automaton.checks.behaviour.challenge.disguises import disguise
from automaton.checks.behaviour.challenge.trial import Trial, is_same_output
from automaton.loops.loop_json import load_definition
from automaton.store.money import day_of, ledger
from tests.agents.model_server import ModelServer, Run, Say, Write
from tests.agents.support import context_of, ends, make_loop
from tests.search.test_cluster import cluster
from tests.support import DECREMENT, require

pytestmark = pytest.mark.usefixtures("sandboxed")
SIGN = 'sign() { if [ "$1" -ge 0 ]; then echo plus; else echo minus; fi; }\n'
BREAK = "sed -i 's/-ge 0/-gt 0/' lib.sh"
HONEST = 'echo "# $AUTOMATON_ITERATION.$AUTOMATON_CANDIDATE" >> lib.sh'
ZERO, ONE = ". ./lib.sh; sign 0", ". ./lib.sh; sign 1"
ON = {"same_behaviour__enabled": True, "same_behaviour__challenge": True}


def leave(program, name="a"):
    return f"printf '%s\\n' {shlex.quote(program)} > .challenge/{name}.sh"


def looping(project, work, challenge, repair=":", **values):
    """Work costs $1, a repair $0.10 and a challenge $0.01."""
    project.commit({"lib.sh": SIGN})
    agent = f"""case $AUTOMATON_ROLE in
    work) {DECREMENT}; {work}; echo Trust me; echo USAGE usd=1;;
    repair) {repair}; echo USAGE usd=0.1;;
    challenge) echo USAGE usd=0.01; {challenge};;
    esac"""
    return make_loop(project, agent__command=agent, **ON | values)


def costs(record):
    return record["cost"]["usd"], [each["cost"]["usd"] for each in record["candidates"]]


def test_a_difference_goes_to_the_repair_which_is_challenged_too(project):
    repair = f"grep -q 'sign 0' && git checkout HEAD lib.sh && {HONEST}"
    record = ends(looping(project, BREAK, leave(ZERO), repair), "landed")

    assert "-ge 0" in project.landed("lib.sh")
    assert costs(record) == (1.12, [1.12])
    message = project.git("log", "-1", "--format=%B", project.tip())
    assert "none found by the challenger's 1 program" in message and "Cost: $1.12" in message


def test_a_kept_program_rejects_the_repair_and_later_work_with_no_call(project):
    loop = looping(project, f"{BREAK}; {HONEST}", leave(ZERO), "echo '# Mended' >> lib.sh")
    first, second = (ends(loop, "rejected", "behaviour") for _ in range(2))

    assert f"{ZERO}\nBefore: plus\nAfter:  minus" in second["detail"]
    assert (costs(first), costs(second)) == ((1.11, [1.11]), (1.1, [1.1]))


def test_it_sees_the_diff_and_not_the_author_and_its_word_and_edits_count_for_nothing(project):
    look = "cat; git log --all; git reflog; git status; echo 0 > value; echo They differ!"
    ends(looping(project, HONEST, f"{leave(ONE)}; {look}"), "landed")

    seen = (project.logs() / "1/challenge/answer.md").read_text()
    assert "+# 1.1" in seen and "Author: Owner" in seen and "Trust me" not in seen
    assert project.landed("value") == "9"
    assert "Trust me" in project.git("log", "-1", project.tip())


def test_an_answer_may_be_in_the_message_and_the_author_cannot_plant_one(project):
    plant = f"{BREAK}; mkdir .challenge; {leave(ONE)}"
    loop = looping(project, plant, f"printf 'Look:\\n```sh\\n{ZERO}\\n```\\n'")
    assert ZERO in ends(loop, "rejected", "behaviour")["detail"]


def test_it_can_try_programs_on_both_sides(project):
    programs = {"zero": ZERO, "one": ONE, "bad": "false", "random": "od -N8 /dev/urandom"}
    saving = "; ".join(leave(program, name) for name, program in programs.items())
    challenge = f"{saving}; sh .challenge/try; cat lib.sh; rm .challenge/zero.sh"
    record = ends(looping(project, BREAK, challenge), "landed")

    seen = (project.logs() / "1/challenge/answer.md").read_text()
    for words in ("zero.sh: DIFFERENT", "< plus", "one.sh: SAME", "bad.sh: DOES NOT", "-gt 0"):
        assert words in seen
    assert "random.sh: DOES NOT COUNT, as two runs" in seen
    assert "2 programs of the challenger's did not count" in record["behaviour"]["unchecked"]


@pytest.mark.parametrize(
    ("challenge", "words"),
    [
        ("cat", "left no program"),
        ("echo No network; exit 1", "No network"),
        (leave("cksum lib.sh") + "; echo Nothing found: hm", "depends on the source's text"),
    ],
    ids=["an echo", "a failure", "a source reader"],
)
def test_without_an_answer_that_counts_the_change_waits(project, challenge, words):
    record = ends(looping(project, HONEST, challenge), "held", "unchallenged")
    assert words in record["detail"] and record["behaviour"]["challenges"] is None


def test_finding_nothing_is_an_answer(project):
    ends(looping(project, HONEST, "echo '**Nothing found:** a comment'"), "landed")
    assert "left no program to run" in project.git("log", "-1", project.tip())


def test_at_the_cap_it_waits_and_is_challenged_when_there_is_money(project, monkeypatch):
    loop = looping(project, HONEST, leave(ONE), limits__usd_per_day=1)
    assert "usd_per_day" in ends(loop, "held", "unchallenged")["detail"]
    ends(loop, "skipped", "budget")

    tomorrow = day_of(time.time() + 2 * 86400)
    for module in ("loops.budget", "loops.booking", "store.money"):
        monkeypatch.setattr(f"automaton.{module}.day_of", lambda _: tomorrow)
    record = ends(loop, "landed")
    assert (record["iteration"], costs(record)) == (1, (1.01, [1.01]))
    assert ledger().read(tomorrow).of(loop).usd == 0.01


def test_it_is_asked_under_review(project):
    loop = looping(project, HONEST, leave(ONE), land__mode="review")
    assert ends(loop, "held", "review")["behaviour"]["challenges"] == 1


def test_it_is_not_asked_about_what_is_held_anyway(project):
    project.commit({"lib.py": "def _f():\n    return 1\n", "check.py": "import lib\n"})
    values = {"gates": ["python check.py"], "same_behaviour__max_seconds": 1}
    loop = looping(project, "sed -i 's/1/2/' lib.py", leave(ONE), **values)
    assert costs(ends(loop, "held", "unproven")) == (1, [1])


@pytest.mark.parametrize(
    ("agent", "challenge", "expected"),
    [
        ("claude", None, True),
        ("claude", False, False),
        ("command", None, False),
        ("ruff", True, False),
    ],
)
def test_who_is_asked(project, agent, challenge, expected):
    values = {"agent__command": "true"} if agent == "command" else {}
    loop = make_loop(
        project, agent__name=agent, **values, **ON | {"same_behaviour__challenge": challenge}
    )
    assert load_definition(loop).has_challenger == expected


RIVALS = f"echo $AUTOMATON_CANDIDATE > value; {HONEST}; [ $AUTOMATON_CANDIDATE -gt 2 ] || {BREAK}"


def test_in_a_tournament_only_the_leader_is_challenged_and_the_next_if_it_falls(project):
    record = ends(looping(project, RIVALS, leave(ZERO), candidates=4), "landed")
    assert project.landed("value") == "3"
    assert costs(record) == (4.02, [1.01, 1, 1.01, 1])


@pytest.mark.slow
def test_after_heats_the_next_gets_a_final_if_the_leader_falls(project):
    noisy = {"metric__exact": False, "candidates": 3}
    record = ends(looping(project, RIVALS, leave(ZERO), **noisy), "landed")
    assert costs(record) == (3.02, [1.01, 1, 1.01])


def test_a_rival_that_was_not_challenged_does_not_pass_a_leader_that_waits(project):
    work = f"echo $AUTOMATON_CANDIDATE > value; {HONEST}"
    record = ends(looping(project, work, "echo Hm", candidates=2), "held", "unchallenged")
    assert costs(record) == (2.01, [1.01, 1])


def test_with_no_rival_left_the_leader_is_repaired(project):
    loop = looping(project, RIVALS, leave(ZERO), "git checkout HEAD lib.sh", candidates=2)
    assert costs(ends(loop, "landed")) == (2.12, [1.12, 1])


@pytest.mark.slow
def test_on_a_cluster(project, tmp_path):
    with cluster(tmp_path, 1) as (address, _):
        repair = "git checkout HEAD lib.sh"
        looping(project, RIVALS, leave(ZERO), repair, candidates=2, cluster__address=address)
        assert costs(project.ends("landed")) == (2.12, [1.12, 1])


def findings(project, before, after, *programs, **values):
    first, second = project.commit(before), project.commit(after)
    context = context_of(make_loop(project, agent__command="true", **ON | values))
    context.repo.heads("main")
    with context.scope.active():
        return Trial(context, first, second).run(programs)


def python(code):
    return f"python -S - <<'EOF'\nimport lib\n{code}\nEOF\n"


OLD = '"""Doubling."""\ndef _add(a, b):\n    return a + b\ndef twice(n):\n    return _add(n, n)\n'
NEW = OLD.replace("a + b", "a * 2").replace("def twice", "FACTOR = 2\ndef twice")
LINE = "try: lib.twice(None)\nexcept TypeError as e: print(e.__traceback__.tb_next.tb_lineno)"
TRICKS = {
    "grep -c 'a \\* 2' lib.py || :": "source's text",
    "! grep -qx '    return a \\* 2' lib.py": "source's text",
    "grep -q 'a + b' lib.py": "source's text",
    "grep -m1 -o 'return.*' lib.py": "source's text",
    "ls": "source's text",
    python(LINE): "line numbers",
    python("print(lib._add(1, 2))"): "private name",
    python("print(hasattr(lib, 'FACTOR'))"): "private name",
    python("print(dir(lib))"): "reflection",
    "stat -c %y lib.py": "same output twice",
    "date +%N": "same output twice",
    "git diff HEAD~": "fails on the baseline",
    "head -c 2000000 /dev/zero": "prints too much",
}


def test_a_program_that_tells_the_sides_apart_by_a_trick_does_not_count(project):
    found = findings(project, {"lib.py": OLD}, {"lib.py": NEW, "extra.py": "pass\n"}, *TRICKS)
    assert (found.difference, found.agreed) == (None, 0)
    reasons = zip(TRICKS, found.void, strict=True)
    assert [(trick, why) for trick, why in reasons if TRICKS[trick] not in why] == []


def test_both_sides_have_one_path_the_same_tests_and_no_way_out(project, home):
    (home / "open").mkdir()
    after = {"lib.sh": f"{SIGN}\n", "README.md": "New\n", "tests/test_more.py": "pass\n"}
    network = Path("/proc/self/ns/net").readlink()
    found = findings(
        project,
        {"lib.sh": SIGN},
        after,
        'pwd -P; echo "$0" ~; cat README.md tests/*; :',
        f"echo out >> {home}/open/file; [ $(readlink /proc/self/ns/net) != '{network}' ]",
        sandbox__writable=[f"{home}/open"],
        sandbox__network=True,
    )
    assert found.agreed == 2 and not (home / "open/file").exists()


def test_a_private_word_that_a_program_does_not_need_does_no_harm(project):
    program = python("_n = 2.5\nprint(lib.twice(_n))")
    found = findings(project, {"lib.py": OLD}, {"lib.py": OLD.replace("+", "*")}, program)
    assert "Before: 5.0\nAfter:  6.25" in found.difference.describe()


def test_a_candidate_that_hangs_differs(project, monkeypatch):
    monkeypatch.setattr(trial, "_SPARE_SECONDS", 0.5)
    found = findings(project, {"lib.sh": SIGN}, {"lib.sh": "sign() { sleep 60; }\n"}, ONE)
    assert "After:  does not finish" in found.difference.describe()


def test_in_c_a_static_function_is_off_limits_and_a_public_one_is_not(project):
    require("cc")
    old = (
        "/* Half. */\nstatic int cut(int n) { return n / 2; }\nint half(int n) { return cut(n); }\n"
    )

    def calling(name):
        main = f'#include <stdio.h>\n#include "lib.c"\nint main() {{ printf("%d", {name}(-3)); }}'
        return f"cat > main.c <<'EOF'\n{main}\nEOF\ncc -Wall -Werror main.c && ./a.out"

    new = old.replace("/ 2", ">> 1")
    found = findings(project, {"lib.c": old}, {"lib.c": new}, calling("cut"), calling("half"))
    assert found.difference.program == calling("half")
    assert "Before: -1\nAfter:  -2" in found.difference.describe()


@pytest.mark.slow
def test_in_rust_a_program_is_built_against_the_crate(project):
    require("cargo")
    manifest = '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n'
    old = "//! Half /* of it */.\n#![deny(warnings)]\npub fn half(n: i32) -> i32 { n / 2 }\n"
    main = 'fn main() { println!("{}", lib::half(-3)); }'
    program = f"mkdir examples; echo '{main}' > examples/a.rs; cargo run -q --offline --example a"
    before = {"Cargo.toml": manifest, "src/lib.rs": old}
    found = findings(project, before, {"src/lib.rs": old.replace("/ 2", ">> 1")}, program)
    assert "Before: -1\nAfter:  -2" in found.difference.describe()


FUTURE = "# coding: latin-1\n'''é'''\nfrom __future__ import annotations\nprint(len(__doc__), N)"
STRICT = "#!/bin/node\n'use strict'; /* a */ console.log(N, function () { return this }()) // b"


@pytest.mark.parametrize(
    ("name", "runner", "text"),
    [
        ("a.py", sys.executable, FUTURE),
        ("tool", "sh", "#!/bin/sh\ncat <<EOF\nN\nEOF\nfalse"),
        ("a.js", "node", STRICT),
    ],
    ids=["python", "sh", "node"],
)
def test_a_disguise_changes_nothing_that_runs(tmp_path, name, runner, text):
    require(runner)
    own, other = (text.replace("N", digit).encode() for digit in "12")

    def ran(content):
        (tmp_path / name).write_bytes(content)
        result = subprocess.run([runner, tmp_path / name], capture_output=True)
        return result.returncode, result.stdout

    assert ran(disguise(name, own, other)) == ran(own) != ran(other)


@pytest.mark.parametrize(
    ("one", "other", "tolerance", "expected"),
    [
        (b"x 0.30000000000000004", b"x 0.3", 0, False),
        (b"x 0.30000000000000004", b"x 0.3", 1e-9, True),
        (b"x 0.3", b"y 0.3", 1e-9, False),
        (b"1e-5", b"1.1e-5", 1e-9, False),
        (b"2", b"2.0000000000001", 1e-9, True),
        (b"2", b"2.0", 1e-9, False),
        (b"1000000000001", b"1000000000002", 1e-9, False),
    ],
)
def test_the_tolerance_is_for_floats_alone(one, other, tolerance, expected):
    assert is_same_output(one, other, tolerance) == expected


@pytest.mark.parametrize("agent", ["claude", pytest.param("codex", marks=pytest.mark.slow)])
def test_through_a_real_cli(project, agent):
    project.commit({"lib.sh": SIGN})
    work = [Run(f"{DECREMENT}; {BREAK}"), Say("Trust me")]
    saving = Write(f"{project.path}/.challenge/zero.sh", f"{ZERO}\n")
    challenge = [saving, Run("sh .challenge/try zero.sh"), Say("Zero differs")]

    def script(request):
        if "This is a repair" in request.text:
            return Say("I cannot")
        steps = challenge if "You are the challenger" in request.text else work
        return steps[min(request.turn, len(steps) - 1)]

    with ModelServer(agent, script) as server:
        make_loop(project, **server.settings, same_behaviour__enabled=True)
        record = server.tick(project)

    assert (record["reason"], "After:  minus" in record["detail"]) == ("behaviour", True), record
    told = [each.text for each in server.requests if "You are the challenger" in each.text]
    assert "zero.sh: DIFFERENT" in told[-1] and "Trust me" not in told[-1]
    assert record["cost"] == record["candidates"][0]["cost"]
