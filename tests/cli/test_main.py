import click
import pytest

from automaton.cli.main import dispatch, split_verb, verb_names


@pytest.mark.quick
@pytest.mark.parametrize(
    ("line", "verb", "rest"),
    [
        ("", "status", ""),
        ("--json --project log", "status", "--json --project log"),
        ("--json --tick log", "tick", "--json log"),
        ("tick status", "tick", "status"),
        ("--tick=demo", "tick", "demo"),
        ("--supervise demo -- app --log", "supervise", "demo -- app --log"),
    ],
)
def test_the_verb_is_found_wherever_it_stands(line, verb, rest):
    assert split_verb(line.split()) == (verb, rest.split())


@pytest.mark.quick
def test_a_misspelt_verb_gets_the_nearest():
    with pytest.raises(click.UsageError, match="Did you mean --doctor"):
        split_verb(["--docter"])


def test_help_lists_each_verb_once(capsys):
    assert dispatch(["--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert sorted(line.split()[0][2:] for line in lines if line.startswith("  --")) == verb_names()
