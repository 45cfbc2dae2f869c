import codecs

import pytest

from automaton.errors import AutomatonError
from automaton.loops.config import config_file, load_config
from automaton.loops.loop_json import parse_definition, read_raw, with_settings

pytestmark = pytest.mark.quick
TEXT = '{\n  "name": "demo",\n  "goal": "d\u00e9j\u00e0 vu"\n}\n'


def parsed(*settings, **raw):
    return parse_definition(with_settings({"name": "demo"} | raw, settings), "demo", "loop.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_file_reads_the_same_however_windows_saved_it(tmp_path, encoding):
    (tmp_path / "loop.json").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert read_raw(tmp_path / "loop.json") == {"name": "demo", "goal": "d\u00e9j\u00e0 vu"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("cp1252"), "not UTF-8"),
        (b'{"name": "a", "name": "b"}', "name appears twice"),
        (b'{"metric": {"target": NaN}}', "NaN is not a number"),
        ("{\u201cname\u201d: 1}".encode(), "left double quotation mark"),
        (b"[]", "JSON object"),
        (b"", "not valid JSON"),
        (b"[" * 200_000, "not valid JSON"),
        (b" " * 2**21, "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "loop.json").write_bytes(content)
    with pytest.raises(AutomatonError, match=cause):
        read_raw(tmp_path / "loop.json")


def test_a_value_is_json_unless_only_text_makes_sense():
    definition = parsed("goal=5", "gates=true", "agent.command=false", "candidates=2")
    assert (definition.goal, definition.gates, definition.candidates) == ("5", ["true"], 2)
    assert (definition.agent.name, definition.agent.command) == ("command", "false")
    assert parsed("metric.exit_codes=1").metric.exit_codes == (1,)
    assert parsed("gates=[ -f x ]").gates == ["[ -f x ]"]
    assert parsed('metric.command="echo 1"').metric.command == "echo 1"
    assert parsed("gates=null", gates=["x"]).gates == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("direction=higher", "Did you mean metric.direction"),
        ('gates=[{"comand": "x"}]', "Did you mean gates.command"),
        ("gates=['a', 'b']", "not valid JSON"),
        ('gates=[" "]', "empty"),
        ("schedule.window=22-7", "22:00-07:00"),
        ("metric.pattern=(", "not a regular expression"),
        ("agent.name=command", "agent.command is needed"),
        ('base="a\\u0000"', "base holds a NUL"),
        ("sealed=!", "no path pattern"),
        ("name=other", "the loop is called"),
        ("version=2", "automaton --update"),
    ],
)
def test_a_wrong_setting_names_its_key(setting, cause):
    with pytest.raises(AutomatonError, match=cause):
        parsed(setting)


def test_the_users_default_agent_fills_the_gap():
    config_file().parent.mkdir(parents=True)
    config_file().write_bytes(codecs.BOM_UTF8 + b'[agent]\r\nname = "codex"\r\n')
    assert parsed().agent.name == "codex"
    config_file().write_text('[agent]\nnmae = "codex"\n')
    with pytest.raises(AutomatonError, match=r"Did you mean agent\.name"):
        load_config()


def test_a_value_that_can_mean_only_one_thing_is_read_as_meant():
    def read(direction, interval, usd, pull_request, seconds):
        raw = {
            "name": "demo",
            "goal": "7200",
            "metric": {"direction": direction},
            "schedule": {"interval_seconds": interval},
            "limits": {"usd_per_day": usd},
            "land": {"pull_request": pull_request},
            "gates": [{"command": "true", "timeout_seconds": seconds}],
        }
        return parse_definition(raw, "demo", "It")

    assert read("Higher", 7200.0, "2.5", " True", "60") == read("higher", 7200, 2.5, True, 60)
    for unclear in ("1.000", "2,5", "nan"):
        with pytest.raises(AutomatonError, match="usd_per_day"):
            read("lower", 60, unclear, True, 60)
    with pytest.raises(AutomatonError, match="interval_seconds"):
        read("lower", 60.5, 1, True, 60)
