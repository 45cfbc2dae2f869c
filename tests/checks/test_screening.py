import pytest

from automaton.checks import duplicates
from automaton.checks.size import check_size, screen
from automaton.store.records import Rejection
from automaton.system.secrets import redact
from automaton.workspaces.preparing import prepare
from tests.confinement import context_for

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
    found = {name: screen(context, workspace, head, name) for name in files | (links or {})}
    return {name: why.verdict.reason for name, why in found.items() if why}


def patch_of(project, files):
    before = project.git("rev-parse", "HEAD")
    patch = context_for(project).repo.patch(before, project.commit(files))
    project.git("reset", "-q", "--hard", before)
    return patch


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
    check_size(context, patch_of(project, {"a": "x\n" * 30}))
    for files, words in (
        ({"a": "++i\n" * 31}, "31 lines"),
        ({f"{n}": "" for n in range(31)}, "31 lines"),
        ({f"{n}": "\0" * 99 for n in range(11)}, "1,089 bytes"),
    ):
        with pytest.raises(Rejection, match=words):
            check_size(context, patch_of(project, files))


def test_a_rejected_edit_is_known_again_on_other_lines_but_not_for_another_task(project):
    text = "a\nb\nc\nd\ne\nf\ng\n"
    project.commit({"notes": text})
    context = context_for(project)
    duplicates.remember(context, patch_of(project, {"notes": text + "new\n"}), None, "was rejected")
    project.commit({"notes": "top\n" + text})
    again = patch_of(project, {"notes": f"top\n{text}new\n"})
    with pytest.raises(Rejection, match="This change was rejected"):
        duplicates.check_duplicate(context, again, None)
    duplicates.check_duplicate(context, again, 1)
    duplicates.check_duplicate(context, patch_of(project, {"notes": f"top\n{text} new\n"}), None)


def test_a_ban_holds_whatever_test_comes_along(project):
    context = context_for(project)
    duplicates.ban(context.loop, patch_of(project, {"value": "9", "test_a.py": "a"}), "did harm")
    with pytest.raises(Rejection, match="did harm"):
        duplicates.check_duplicate(context, patch_of(project, {"value": "9", "test_b.py": "b"}), 1)
    duplicates.check_duplicate(context, patch_of(project, {"value": "8", "test_a.py": "a"}), 1)


def test_a_secret_is_never_stored(project, home):
    (home / "token").write_text(TOKEN)
    project.loop(f"echo 9 > value; cp {home}/token leak.txt", sandbox__mode="off")
    assert "leak.txt" in project.ends("rejected", "secret")["detail"]
    assert TOKEN not in project.git("log", "--all", "-p")


def test_a_duplicate_costs_no_measurement(project, home):
    runs = home / "runs"
    project.loop(
        "echo 11 > value", metric__command=f"echo >> {runs}; cat value", sandbox__mode="off"
    )
    project.ends("rejected", "no-gain")
    before = runs.read_text()
    assert "iteration 1" in project.ends("rejected", "duplicate")["detail"]
    assert runs.read_text() == before
