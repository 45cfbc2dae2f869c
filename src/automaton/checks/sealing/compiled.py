"""The sources that make compiles only in order to test or to time the project."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from automaton.checks.sealing.scripts import Making, Scripts
from automaton.checks.sealing.shell_words import Rule, default_goal, make_rules
from automaton.languages import grammar_of, is_source

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_JUDGES = re.compile(r"(?i)test|check|bench|perf|spec")
_PRODUCT = ("all", "install")
_COMPILES = re.compile(r"(?<![\w.])(cc|gcc|clang|[cg]\+\+|CC|CXX|tcc|(LINK|COMPILE)\.c+)(?![\w.])")


def only_compiled_by(making: Making, run: Scripts) -> set[str]:
    """Of a target's sources, those that neither the product nor another judging target has.

    A library's unit may be tested and never timed. It is told from a harness by its header.
    """
    rules = make_rules(making.makefile)
    default = default_goal(rules)
    siblings = [other for other in run.makings if other.makefile == making.makefile]
    others = {*default, *_PRODUCT, "test", "bench", *(g for each in siblings for g in each.goals)}
    found: set[str] = set()
    for goal in making.goals or default:
        if _is_product(goal, rules, default):
            continue
        reached = _reached(rules, [goal])
        own = {goal, *filter(_JUDGES.search, reached)}
        sources = _sources(rules, reached, making.folder, run)
        shared = sources & _sources(rules, _reached(rules, others, own), making.folder, run)
        for path in sources - shared:
            stem = posixpath.splitext(posixpath.basename(path))[0]
            if _has_main(path, run) or (shared and not _named(run, stem, (".h", ".hpp"))):
                found.add(path)
    # Where nothing else is left, the program that is run is the product.
    return found if any(is_source(path) and path not in found for path in run.tracked) else set()


def _is_product(goal: str, rules: list[Rule], default: list[str]) -> bool:
    runs = any(re.search(r"(^|[\t@&;] *)\./", r.recipe) for r in rules if goal in r.names)
    return goal in _PRODUCT or (goal in default and not runs and not _JUDGES.search(goal))


def _reached(rules: list[Rule], goals: Iterable[str], avoided: Iterable[str] = ()) -> set[str]:
    reached, waiting = set(avoided), list(goals)
    while waiting:
        if (target := waiting.pop()) not in reached:
            reached.add(target)
            waiting += (need for rule in rules if target in rule.names for need in rule.needs)
    return reached - set(avoided)


def _sources(rules: list[Rule], targets: set[str], folder: str, run: Scripts) -> set[str]:
    recipes = [rule.recipe for rule in rules if targets.intersection(rule.names)]
    lines = filter(_COMPILES.search, "\n".join(recipes).split("\n"))
    built = {name for rule in rules if rule.recipe.strip() for name in rule.names}
    # Only what has no recipe is made from the source of its own name.
    words = [*(t for t in targets if t not in built or t.endswith(".o"))]
    words += (word for line in lines for word in line.split() if "." in word)
    names = {name for word in words for name in re.findall(r"[\w./*+-]+", word)}
    return {path for name in names for path in _files(posixpath.join(folder, name), run)}


def _files(name: str, run: Scripts) -> Iterator[str]:
    stem, suffix = posixpath.splitext(path := posixpath.normpath(name))
    if "*" in path and suffix in _SUFFIXES:
        depth = path.count("/")
        yield from (p for p in run.tracked if fnmatchcase(p, path) and p.count("/") == depth)
    elif suffix in ("", ".o", *_SUFFIXES):
        ways = [path] if suffix in _SUFFIXES else [stem + ending for ending in _SUFFIXES]
        beside = [way for way in ways if way in run.tracked]
        # An object file may lie in a build folder.
        is_apart = suffix == ".o" and not beside
        yield from _named(run, posixpath.basename(stem), _SUFFIXES) if is_apart else beside


def _named(run: Scripts, stem: str, suffixes: Iterable[str]) -> list[str]:
    endings = tuple(f"/{stem}{suffix}" for suffix in suffixes)
    return [path for path in run.tracked if f"/{path}".endswith(endings)]


def _has_main(path: str, run: Scripts) -> bool:
    if "main" not in run.read(path) or not (found := grammar_of(path)):
        return False
    from automaton.languages.syntax.parsing import parse, text, walk

    nodes = walk(parse(found[1], run.read(path).encode()))
    declared = (
        n.child_by_field_name("declarator") for n in nodes if n.type == "function_declarator"
    )
    return b"main" in map(text, declared)
