import pytest

from automaton.checks.sealing.harness_files import compiled_harness
from automaton.checks.sealing.scripts import Scripts

pytestmark = pytest.mark.quick

MAIN = "int main(void) { return 0; }"
FILES = {
    **dict.fromkeys(("verify.c", "timing.c", "src/main.c"), MAIN),
    **dict.fromkeys(("cases.c", "src/lib.c", "src/extra.c", "src/extra.h"), "/* int main() */"),
}
TEST = "test:\n\t$(CC) -o t verify.c cases.c src/lib.c src/extra.c && ./t\n"
SPEED = "speed: timing\n\t./timing\ntiming: timing.o src/lib.o\n"
APP = "SRC = src/main.c\nSRC += src/lib.c\napp: $(SRC:%.c=build/%.o)\n\tcc -o $@ $^\n"


@pytest.mark.parametrize(
    ("makefile", "commands", "harness"),
    [
        (TEST, "make test", "verify.c"),
        (TEST + SPEED, "make; make speed", "cases.c timing.c verify.c"),
        (APP + TEST + "fmt:\n\tindent *.c\n", "make test", "cases.c verify.c"),
        (APP + "bench: app\n\t./app\n", "make bench; make app; make", ""),
        ("all: app test\n" + APP + TEST, "make test", "cases.c verify.c"),
        ("all: $(wildcard src/*.c)\n" + SPEED, "make speed", "timing.c"),
        (
            "all: out/lib.o\ncheck: run_tests\nrun_tests: verify.c src/lib.c",
            "make check",
            "verify.c",
        ),
        ("test:\n\tcat verify.c\n", "make test", ""),
    ],
)
def test_what_only_a_judging_target_compiles(makefile, commands, harness):
    files = FILES | {"Makefile": makefile}
    run = Scripts(files, files.__getitem__)
    run.follow(commands)
    assert sorted(compiled_harness(run, of_gates=False)) == harness.split()


def test_a_project_of_one_file_keeps_it_open():
    files = {"prog.c": MAIN, "Makefile": "bench:\n\tcc prog.c && ./a.out\n"}
    run = Scripts(files, files.__getitem__)
    run.follow("make bench")
    assert not compiled_harness(run, of_gates=False)
