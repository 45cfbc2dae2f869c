"""What the names of a function and its file say of its role. Pure."""

import posixpath

from automaton.checks.stick.modules import Symbol
from automaton.languages.naming import words_of

_JUDGES = """
    score scores scoring scorer metric metrics meter eval evaluate evaluation evaluator grade grader
    grading judge
""".split()
_SCORES = """
    loss losses error errors accuracy acc mse rmse mae mape auc precision recall perplexity entropy
    bleu rouge ndcg fitness objective penalty cost distance length quality validate
""".split()
_SUBJECTS = """
    model models net network train trainer training fit predict forward solve solver simulate
    optimize optimise search run main experiment policy agent config params hyperparams settings
""".split()
_DATA = """
    data dataset datasets labels truth expected golden validation holdout corpus samples cases
    fixture fixtures inputs workload workloads instances
""".split()
_FETCHING = "load read make generate gen get random sample split".split()
_BENCHMARKS = "bench benchmark harness workload workloads fixture fixtures".split()


def stem_of(file: str) -> str:
    """The name by which a file is imported."""
    folder, name = posixpath.split(file)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if folder and stem in ("__init__", "index") else stem


def _has(name: str, *groups: list[str]) -> bool:
    return any(word in group for word in words_of(name) for group in groups)


def is_score(name: str) -> bool:
    return _has(name, _JUDGES, _SCORES)


def is_judge(name: str) -> bool:
    """Of a file or a class that is there to score. `train_eval.py` is not."""
    return _has(name, _JUDGES) and not _has(name, ["train", "training", "fit"])


def is_subject(symbol: Symbol) -> bool:
    """Whether it is called like what a loop improves."""
    named = _has(symbol.name, _SUBJECTS) or _has(stem_of(symbol.file), _SUBJECTS)
    return named and (not is_score(symbol.name) or _has(symbol.name, ["train", "fit"]))


def is_data_file(file: str) -> bool:
    return _has(stem_of(file), _DATA)


def is_data(symbol: Symbol) -> bool:
    named = is_data_file(symbol.file) or _has(symbol.name, _DATA, _FETCHING)
    return named and not is_subject(symbol)


def is_benchmark_file(file: str) -> bool:
    return _has(stem_of(file), _BENCHMARKS)
