import pytest

from automaton.agents.cli.hooks.guard import objection


@pytest.mark.parametrize(
    ("arguments", "refused"),
    [
        ({"file_path": "tests/test_old.py"}, True),
        ({"file_path": "src/../tests/test_old.py"}, True),
        ({"path": "tests/test_new.py"}, False),
        ({"path": "tests/conftest.py"}, True),
        ({"filePath": "src/code.py"}, False),
        ({"filePath": "docs/new.md"}, True),
        ({"file_path": "/tmp/scratch.py"}, False),
        ({"command": "*** Update File: src/code.py\n*** Move to: conftest.py\n"}, True),
        ({"command": "cat tests/test_old.py"}, False),
        ({"command": "pytest", "is_background": True}, True),
    ],
)
def test_the_hook_refuses_what_the_judge_would(tmp_path, arguments, refused):
    rules = {
        "root": str(tmp_path),
        "tracked": {"tests/test_old.py": False, "src/code.py": True},
        "sealed": ["conftest.py"],
        "allow": ["src/", "tests/"],
        "refused": str(tmp_path / "refused"),
    }
    assert bool(objection(rules, {"tool_input": arguments})) == refused
