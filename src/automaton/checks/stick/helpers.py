"""The files that only serve a benchmark or a gate."""

from automaton.checks.stick import roles
from automaton.checks.stick.modules import Modules
from automaton.checks.stick.origins import calls_in, frames_of
from automaton.languages import is_source, is_test
from automaton.system.git.repo import Repo
from automaton.system.git.running import split_paths


def workloads(modules: Modules, repo: Repo, commit: str, timed: bool) -> set[str]:
    """What only the scripts import, if it is called a workload or only feeds tested code.

    Where the number is a score, what feeds the model is a part of it, such as its settings.
    """
    direct = _imported_by_scripts(modules)
    found = set(filter(roles.is_benchmark_file, direct))
    feeds = _feeds(modules) if timed else set()
    takers = {taker for _, taker in feeds}
    for giver, taker in feeds:
        if giver in direct - takers and (
            roles.is_data_file(giver) or any(map(is_test, _importers(modules, repo, commit, taker)))
        ):
            found.add(giver)
    if not found or not set(modules.loaded) - found - set(modules.scripts):
        return set()
    return {file for file in found if _importers(modules, repo, commit, file) <= found}


def gate_helpers(gates: Modules, metric: Modules, repo: Repo, commit: str) -> set[str]:
    """What only the gates' scripts import. No change to it can earn a better number."""
    # A metric that imports nothing reaches the code in some other way, and may reach these too.
    found = _imported_by_scripts(gates) if _imported_by_scripts(metric) else set()
    unmeasured = (file for file in found if file not in metric.loaded)
    return {file for file in unmeasured if not _importers(gates, repo, commit, file)}


def _imported_by_scripts(modules: Modules) -> set[str]:
    """A test imports the project's own code, so it is no script here."""
    scripts = (script for script in modules.scripts if not is_test(script))
    return {file for each in scripts for file in modules.imported_by(each)} - {*modules.scripts}


def _importers(modules: Modules, repo: Repo, commit: str, file: str) -> set[str]:
    """In the whole project, but for the scripts."""
    query = ("grep", "-lzwFI", "-e", roles.stem_of(file), commit)
    naming = {each.partition(":")[2] for each in split_paths(repo.git(*query, check=False).stdout)}
    others = {
        each for each in naming - {file, *modules.scripts} if is_source(each) or is_test(each)
    }
    return {other for other in others if file in modules.imported_by(other)}


def _feeds(modules: Modules) -> set[tuple[str, str]]:
    """Each file whose values a script passes to another, with that other."""
    return {
        (origin.file, callee.file)
        for call, frame in calls_in(frames_of(modules, modules.scripts))
        if (callee := frame.callee(call)) and callee.file not in modules.scripts
        for argument in call.parts[1:]
        for origin in frame.origins(argument)
        if origin.file != callee.file
    }
