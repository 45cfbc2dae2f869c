"""Following a printed number back to the code that works it out.

The way ends where two values meet, as a prediction and its answer do. What lies beyond is measured,
and is free to change. What lies on the way does the measuring.
"""

from collections.abc import Sequence
from typing import NamedTuple

from automaton.checks.stick import roles
from automaton.checks.stick.modules import Modules, Symbol
from automaton.checks.stick.origins import Frame, calls_in, frames_of
from automaton.checks.stick.outline import Scope, Term

_PRINTS = "print write write_text dump writeFileSync console.log console.info".split()
_MEETINGS = ("-", "==", "!=")
_KEEP_THE_NUMBER = """
    abs array asarray average dumps exp float fmean format fsum int item list map max mean median
    min Number pow reduce repr round sqrt str String stringify sum toFixed tolist toString
""".split()
_MOST_STEPS = 5000
_DEEPEST = 30
Keys = tuple[str, ...]
"""The members that are taken of a value on its way, the innermost first."""


class Scoring(NamedTuple):
    parts: frozenset[Symbol] = frozenset()
    """The files and definitions that do nothing but score."""
    formula: str = ""
    """What is done to the score elsewhere, such as at the end of a function that also trains."""
    passes: frozenset[Symbol] = frozenset()
    """The functions in which that is done."""
    scorers: frozenset[Symbol] = frozenset()
    entered: frozenset[Symbol] = frozenset()
    """Every function on the way."""


def scoring_of(modules: Modules, label: str) -> Scoring:
    """`label` is the word before the number."""
    way = _Way(modules)
    way.formula(label)
    parts = way.scorers | way.answers | set(map(Symbol, way.scoring_files()))
    if not way.found and not parts:
        return Scoring(frozenset(_called_judges(modules)))
    passes, scorers, entered = map(frozenset, (way.passes, way.scorers, way.entered))
    found = Scoring(frozenset(parts), "", passes, scorers, entered)
    return found._replace(formula=formula_of(modules, label, found))


def formula_of(modules: Modules, label: str, before: Scoring) -> str:
    """With the roles that the functions were found to have, so that two commits compare."""
    return _Way(modules, before).formula(label)


def _prints(modules: Modules, label: str) -> list[tuple[Term, Frame]]:
    """Those that have the label, else the last. The scripts are asked before what they import."""
    in_scripts = calls_in(frames_of(modules, modules.scripts))
    called = [(call, caller, caller.callee(call)) for call, caller in in_scripts]

    def among(frames: list[Frame]) -> list[tuple[Term, Frame]]:
        for frame in frames:
            for call, caller, callee in called:
                if callee == frame.symbol:
                    frame.take(call, caller)
        return [
            (call, frame)
            for call, frame in calls_in(frames)
            if call.parts[0].text in _PRINTS or call.parts[0].dotted in _PRINTS
        ]

    def labelled(found: list[tuple[Term, Frame]]) -> list[tuple[Term, Frame]]:
        return [
            (call, frame)
            for call, frame in found
            if any(term.kind == "literal" and label in term.text for term in call.walk())
        ]

    own = among(frames_of(modules, modules.scripts))
    if found := labelled(own):
        return found
    others = among(frames_of(modules, modules.loaded[len(modules.scripts) :]))
    direct = [each for each in others if any(each[1].symbol == callee for *_, callee in called)]
    return labelled(others) or (own or direct)[-1:]


def _called_judges(modules: Modules) -> set[Symbol]:
    """Where the number's way is lost, only the names of what the scripts import are left."""
    files = {file for script in modules.scripts for file in modules.imported_by(script)}
    judges = {file for file in files if roles.is_judge(roles.stem_of(file))}
    return set(map(Symbol, judges)) if files - judges else set()


class _Way:
    def __init__(self, modules: Modules, before: Scoring | None = None) -> None:
        self._modules, self._before = modules, before
        self._open: set[tuple[Scope, str]] = set()
        self._steps = 0
        self.found = 0
        """How often a score was seen to come about."""
        self.entered: set[Symbol] = set()
        self.passes: set[Symbol] = set()
        self.scorers: set[Symbol] = set()
        self.measured: set[Symbol] = set()
        self.answers: set[Symbol] = set()
        """The data that the measured code is compared with."""

    def formula(self, label: str) -> str:
        formulas = []
        for call, frame in _prints(self._modules, label):
            self.entered.add(frame.symbol)
            self.passes.add(frame.symbol)
            values = (part for part in call.parts[1:] if part.kind != "literal")
            formulas += [self.follow(value, frame, ()) for value in values]
        return " ".join(formulas)

    def scoring_files(self) -> set[str]:
        """Those on the way that are called so, or from which nothing but scorers is taken."""
        named = {each.file for each in self.entered if roles.is_judge(roles.stem_of(each.file))}
        frames = frames_of(self._modules, self._modules.loaded if self.scorers else [])
        shared = {
            used.file
            for frame in frames
            for used in frame.uses() - self.scorers
            if used.file != frame.file
        }
        mixed = shared | {each.file for each in (self.entered | self.measured) - self.scorers}
        return (named | ({each.file for each in self.scorers} - mixed)) - {*self._modules.scripts}

    def follow(self, term: Term, frame: Frame, keys: Keys) -> str:
        """The formula of `term`, in which variables are replaced by what they hold."""
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._open) > _DEEPEST:
            return "value"
        match term.kind:
            case "literal":
                return term.text
            case "name" | "member" if frame.resolve(term):
                return "value"
            case "name":
                return self._variable(term.text, frame, keys)
            case "member":
                return self.follow(term.parts[0], frame, (term.text, *keys))
            case "call":
                return self._call(term, frame, keys)
            case "record":
                chosen = [part for part in term.parts if keys and part.text == keys[0]]
                return self._all(chosen, frame, keys[1:]) or self._all(term.parts, frame, ())
            case "field":
                return self.follow(term.parts[0], frame, keys)
            case _ if _is_meeting(term) or term.text == "[]":
                return self._meet(term.text, term.parts, frame)
            case _:
                return f"{term.text}({self._all(term.parts, frame, keys)})"

    def _all(self, terms: Sequence[Term], frame: Frame, keys: Keys) -> str:
        return ", ".join(self.follow(term, frame, keys) for term in terms)

    def _variable(self, name: str, frame: Frame, keys: Keys) -> str:
        if (place := (frame.scope, name)) in self._open:
            return "itself"
        self._open.add(place)
        sources = [*frame.assigned(name), *frame.given.get(name, ())]
        formulas = {self.follow(term, where, keys) for term, where in sources}
        self._open.remove(place)
        return " or ".join(sorted(formulas))

    def _meet(self, sign: str, operands: Sequence[Term], frame: Frame) -> str:
        nearest = [frame.origins(operand, nearest=True) for operand in operands]
        if any(self._is_score(each) for group in nearest for each in group):
            # One score is weighed against another.
            return f"{sign}({self._all(operands, frame, ())})"
        origins = {each for operand in operands for each in frame.origins(operand)}
        self.measured |= origins
        is_judged = roles.is_score(frame.scope.name) or any(map(roles.is_score, frame.scope.values))
        is_pair = sign != "[]" and sum(map(_varies, operands)) > 1
        if is_pair and (is_judged or any(map(self._is_work, origins))):
            self.found += 1
            self._note_answers(operands, frame)
        return sign

    def _call(self, call: Term, frame: Frame, keys: Keys) -> str:
        function, *arguments = call.parts
        callee = frame.callee(call)
        if callee and (scope := self._modules.function(callee)):
            if (place := (scope, "")) in self._open:
                return "itself"
            self._open.add(place)
            formula = self._function(call, frame, Frame(self._modules, callee.file, scope), keys)
            self._open.remove(place)
            return formula
        if keys and (fields := [part for part in arguments if part[:2] == ("field", keys[0])]):
            return self._all(fields, frame, keys[1:])
        if function.kind == "name" and frame.assigned(function.text):
            return self._variable(function.text, frame, keys)
        imports = self._modules[frame.file].imports
        operands = [*(part for part in function.parts if part.dotted not in imports), *arguments]
        if function.text in _KEEP_THE_NUMBER:
            return f"{function.text}({self._all(operands, frame, ())})"
        return self._meet(function.text, operands, frame)

    def _function(self, call: Term, caller: Frame, inner: Frame, keys: Keys) -> str:
        symbol, arguments = inner.symbol, call.parts[1:]
        self.entered.add(symbol)
        handed = {each for argument in arguments for each in caller.origins(argument)}
        if self._is_scorer(inner, arguments, handed):
            self.found += 1
            self.measured |= handed
            self.scorers |= _with_all_it_uses(self._modules, symbol)
            self._note_answers(arguments, caller)
            if not any(map(self._is_score, handed)):
                return str(symbol)
            return f"{symbol}({self._all(arguments, caller, ())})"
        inner.take(call, caller)
        before = self.found
        formula = " or ".join(sorted({self.follow(r, inner, keys) for r in inner.scope.results}))
        if not self._is_passed(symbol, self.found > before):
            # It gives a number of its own making, which is then the very thing to improve.
            self.measured |= inner.uses()
            return "value"
        self.passes.add(symbol)
        return formula

    def _is_passed(self, symbol: Symbol, has_score: bool) -> bool:
        if self._before and symbol in self._before.entered:
            return symbol in self._before.passes
        return has_score

    def _is_scorer(self, inner: Frame, arguments: Sequence[Term], handed: set[Symbol]) -> bool:
        """Whether it is handed the measured code or its results, and makes none of its own."""
        symbol, modules = inner.symbol, self._modules
        owner, is_method, _ = symbol.name.partition(".")
        if self._before:
            return symbol._replace(name=owner) in self._before.scorers
        if symbol.file in modules.scripts:
            return False
        if is_method:
            return roles.is_judge(owner)
        work = set(filter(self._is_work, handed))
        helpers = _with_all_it_uses(modules, symbol)
        functions = set(filter(modules.is_code, helpers))
        if not work or functions & handed or any(map(roles.is_subject, functions)):
            return False
        terms = [term for argument in arguments for term in argument.walk()]
        for scope in filter(None, map(modules.function, helpers)):
            terms += scope.walk()
        return roles.is_score(symbol.name) or any(map(_is_meeting, terms))

    def _is_work(self, symbol: Symbol) -> bool:
        return self._modules.is_code(symbol) and not roles.is_data(symbol)

    def _is_score(self, symbol: Symbol) -> bool:
        return roles.is_score(symbol.name) and self._is_work(symbol)

    def _note_answers(self, operands: Sequence[Term], frame: Frame) -> None:
        nearest = {each for operand in operands for each in frame.origins(operand, nearest=True)}
        answers = {each for each in nearest if roles.is_data_file(each.file) and each.name}
        for symbol in answers if nearest - answers else ():
            used = _with_all_it_uses(self._modules, symbol)
            values = {u for u in used if u.file == symbol.file and not self._modules.is_code(u)}
            self.answers |= {symbol, *values}


def _varies(term: Term) -> bool:
    return any(inner.kind == "name" for inner in term.walk())


def _is_meeting(term: Term) -> bool:
    is_sign = term.kind == "operation" and term.text in _MEETINGS
    return is_sign and sum(map(_varies, term.parts)) > 1


def _with_all_it_uses(modules: Modules, symbol: Symbol) -> set[Symbol]:
    """A method stands for its class."""
    found = [symbol._replace(name=symbol.name.partition(".")[0])]
    for file, name in found:
        for scope in modules[file].functions.values():
            if scope.name.partition(".")[0] == name:
                used = Frame(modules, file, scope).uses()
                owners = {each._replace(name=each.name.partition(".")[0]) for each in used}
                found += owners.difference(found)
    return set(found)
