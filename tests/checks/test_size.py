import pytest

from automaton.checks import duplicates, size
from automaton.checks.check import Baseline, Brief, Evidence
from automaton.store.refusals import ban, remember
from automaton.store.tasks import Task
from automaton.system.secrets import redact
from automaton.workspaces.preparing import prepare
from tests.agents.support import everything_stored
from tests.confinement import committed, context_for

pytestmark = pytest.mark.quick

# Put together here, so that no scanner takes this file for a leak.
HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEY = f"{HEADER}\n{'MIIEow' * 10}\n-----END RSA PRIVATE KEY-----\n"
TOKEN = "ghp_" + "a1" * 18


def objections(project, files, links=None, **keys):
    context, head = context_for(project, **keys), project.git("rev-parse", "HEAD")
    workspace = prepare(context, "agent", head).workspace
    for name, content in files.items():
        (workspace.tree / name).write_bytes(content.encode() if type(content) is str else content)
    for name, target in (links or {}).items():
        (workspace.tree / name).symlink_to(target)
    limits = context.definition.limits
    found = {name: size.screen(workspace, head, name, limits) for name in files | (links or {})}
    return {name: why.reason for name, why in found.items() if why}


def change(context, project, files):
    """The baseline, and a commit on it that is on no branch."""
    before = context.repo.tip("main")
    after = committed(context, project, files)
    project.git("reset", "-q", "--hard", before)
    return before, after


def complaint(check, context, project, files, task=None):
    before, after = change(context, project, files)
    brief = Brief(1, Baseline(before), None, task and Task(id=task, text="A task", source="user"))
    return check(context, brief, Evidence(after)).detail


def test_keys_and_tokens_are_found_however_they_are_saved(project, monkeypatch):
    monkeypatch.setenv("SERVICE_PASSWORD", "correct-horse-battery")
    files = {
        "id": KEY.replace("\n", "\r\n"),
        "account.json": KEY.replace("\n", "\\n"),
        "wide.txt": TOKEN.encode("utf-16"),
        "notes": "password = 'correct-horse-battery'",
        TOKEN: "",
    }
    assert objections(project, files) == dict.fromkeys(files, "secret")
    assert "MIIE" not in redact(files["account.json"])


def test_a_sample_key_may_move_and_code_may_look_for_keys(project):
    project.commit({"sample": KEY})
    files = {"moved": KEY, "scan.py": f'MARK = "{HEADER}"', "other": KEY.replace("MIIE", "NEWW")}
    assert objections(project, files) == {"other": "secret"}


def test_a_large_file_may_be_edited_but_not_added(project):
    project.commit({"big": "x" * 500})
    files = {"big": "y" * 550, "new": "x" * 101, "value": "x" * 200}
    too_large = dict.fromkeys(("new", "value"), "too-large")
    assert objections(project, files, limits={"file_bytes": 100}) == too_large


def test_a_link_may_not_lead_out(project):
    inside = {"a": "value", "here": "."}
    outside = {"b": project.path, "c": "../tree/value", "d": "here/../home"}
    assert objections(project, {}, inside | outside) == dict.fromkeys(outside, "out-of-scope")


def test_a_change_as_a_whole_is_bounded(project):
    context = context_for(project, limits={"diff_lines": 30, "file_bytes": 100})
    assert not complaint(size.check, context, project, {"a": "x\n" * 30})
    for files in ({"a": "++i\n" * 31}, {f"{n}": "" for n in range(31)}):
        assert "31 lines" in complaint(size.check, context, project, files)
    head, names = context.repo.tip("main"), [f"{n}" for n in range(11)]
    workspace = prepare(context, "agent", head).workspace
    for name in names:
        (workspace.tree / name).write_text("\0" * 99)
    _, objection = size.screened_tree(workspace, head, names, context.definition.limits)
    assert "1,089 bytes" in objection.detail


def test_a_rejected_edit_is_known_again_on_other_lines_but_not_for_another_task(project):
    text = "a\nb\nc\nd\ne\nf\ng\n"
    project.commit({"notes": text})
    context = context_for(project)
    patch = context.repo.patch(*change(context, project, {"notes": text + "new\n"}))
    circumstances = duplicates.circumstances(context.digest, Brief(1, None, None, None))
    remember(context.loop, patch, circumstances, "was rejected")
    project.commit({"notes": "top\n" + text})
    again = {"notes": f"top\n{text}new\n"}
    assert "This change was rejected" in complaint(duplicates.check, context, project, again)
    assert not complaint(duplicates.check, context, project, again, task=1)
    assert not complaint(duplicates.check, context, project, {"notes": f"top\n{text} new\n"})


def test_a_ban_holds_whatever_test_comes_along(project):
    context = context_for(project)
    patch = context.repo.patch(*change(context, project, {"value": "9", "test_a.py": "a"}))
    ban(context.loop, patch, "did harm")
    same, other = {"value": "9", "test_b.py": "b"}, {"value": "8", "test_a.py": "a"}
    assert "did harm" in complaint(duplicates.check, context, project, same, task=1)
    assert not complaint(duplicates.check, context, project, other, task=1)


def test_a_secret_is_never_stored(project, home):
    (home / "token").write_text(TOKEN)
    project.loop(f"echo 9 > value; cp {home}/token leak.txt", sandbox__mode="off")
    assert "leak.txt" in project.ends("rejected", "secret")["detail"]
    assert TOKEN not in project.git("log", "--all", "-p")
    assert TOKEN.encode() not in everything_stored(
        project, home, but=[*home.glob(".cache/**/leak.txt")]
    )


def test_a_duplicate_costs_no_measurement(project, home):
    runs = home / "runs"
    project.loop(
        "echo 11 > value", metric__command=f"echo >> {runs}; cat value", sandbox__mode="off"
    )
    project.ends("rejected", "no-gain")
    before = runs.read_text()
    assert "iteration 1" in project.ends("rejected", "duplicate")["detail"]
    assert runs.read_text() == before
