"""The installation's clone: fetching, and moving its checkout. Standard library only."""

from automaton.errors import AutomatonError
from automaton.install.releases import Installation, Say
from automaton.system import files
from automaton.system.git import run_git
from automaton.system.repo import Repo
from automaton.system.text import tail

_UPSTREAM = "refs/upstream"


def fetch(repo: Repo, url: str) -> str:
    """The newest commit of the repository that the clone came from, or of `url` from now on."""
    if not repo.current_branch() and not repo.resolve(_UPSTREAM):
        repo.git("checkout", "-q", "-B", "main")
    # The installer's lock is held, so only a killed installer can have left this.
    files.remove(repo.git_dir / f"{_UPSTREAM}.lock")
    options = ("--quiet", "--no-write-fetch-head", "--", url or "origin", f"+HEAD:{_UPSTREAM}")
    if not (fetched := repo.git("fetch", *options, check=False)).ok:
        raise AutomatonError(
            f"The newest Automaton cannot be fetched:\n{tail(fetched.err)}",
            "Check the network, then try again. The installed release still works.",
        )
    if url and url != repo.config.get("remote.origin.url"):
        repo.git("remote", "set-url", "--", "origin", url)
    return repo.ask("rev-parse", _UPSTREAM)


def joined(repo: Repo, upstream: str) -> str:
    """What the clone's branch becomes. Its own commits stay reachable, and lose any conflict."""
    head = repo.ask("rev-parse", "HEAD")
    if repo.contains(head, upstream):
        return head
    if repo.contains(upstream, head):
        return upstream
    related = repo.git("merge-base", head, upstream, check=False).ok
    tree, conflicts = repo.merge(head, upstream) if related else ("", ["everything"])
    tree = repo.tree(upstream) if conflicts else tree
    return repo.commit(tree, [head, upstream], "Merge the newest Automaton\n", sign=False).id


def advance_checkout(installation: Installation, repo: Repo, commit: str, say: Say) -> None:
    """Fast-forward the clone, and finish that if a kill left it half done."""
    marker = installation.releases / "advancing"
    if marker.exists():
        for lock in (repo.git_dir / "index.lock", *repo.git_dir.glob("*HEAD.lock")):
            files.remove(lock)
        files.remove(repo.git_dir / f"refs/heads/{repo.current_branch()}.lock")
        repo.git("read-tree", "--reset", "-u", commit)
    if not repo.contains("HEAD", commit):
        if not repo.ask("status", "--porcelain", "--untracked-files=no"):
            marker.touch()
        merge = ("merge", "--quiet", "--ff-only", "--no-autostash", commit)
        if not (merged := run_git(repo.root, *merge, env=repo.identity, check=False)).ok:
            say(f"Warning: your edits keep {repo.root} behind the release:\n{tail(merged.err)}")
        files.flush_all()
    marker.unlink(missing_ok=True)
