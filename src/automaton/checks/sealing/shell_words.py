"""Reading a shell command far enough to see which programs it starts. Pure, and forgiving."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_OPERATORS = ";&|()<>\n"
_COMMENT = re.compile(r"(?m)^[ \t]*#.*$|[ \t]# .*$")
OWN_FOLDER = re.compile(r"""\$\(dirname (?:-- )?["']?\$[^()]*\)|\$\{0%/\*\}""")
_SUBSTITUTION = re.compile(r"\$\((?!\()([^()]*)\)|`([^`]*)`")
_ARITHMETIC = re.compile(r"\$\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^}]*))?\}")
_MAKE_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)(?::[^=(){}]*=(?:[^(){}]|\$[({]\w+[)}])*)?[)}]")
_MAKE_ASSIGNMENT = re.compile(r"(?m)^(?:export +)?(\w+)[ \t]*(\+?)[:?]*= *(.*)$")
_MAKE_RULE = re.compile(r"(?m)^([^\s#=:][^=:\n]*)::?(?!=)([^;\n]*);?(.*(?:\n(?:[\t#].*)?$)*)")
_MAKE_DEPTH = 5


def simple_commands(text: str) -> Iterator[list[str]]:
    """The words of each command in `text`. Of the redirections only `<` stays, with its file."""
    text = OWN_FOLDER.sub("$HERE", _COMMENT.sub("", text.replace("\\\n", " ")))
    while found := _SUBSTITUTION.search(text):
        yield from simple_commands(found[1] or found[2] or "")
        text = f"{text[: found.start()]}$OUTPUT{text[found.end() :]}"
    # The `*` of a product is no pattern, and a bracket in a sum starts no command.
    text = _ARITHMETIC.sub("$OUTPUT", text)
    command: list[str] = []
    words = iter(_words(text))
    for word in words:
        if not word or word.strip(_OPERATORS) or word == "<":
            command.append(word)
        elif word.strip("&") in (">", ">>", "<<", "<<<"):
            next(words, None)
        elif command:
            yield command
            command = []
    if command:
        yield command


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.commenters, lexer.whitespace_split = " \t\r", "", True
    try:
        return list(lexer)
    except ValueError:
        return re.findall(r"[;&|\n]+|[^\s;&|'\"]+", text)


def expand(word: str, variables: Mapping[str, str]) -> str:
    """A variable that is not known stays as `$NAME`."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return variables.get(name) or found[3] or f"${name}"

    return _VARIABLE.sub(value, word)


class Rule(NamedTuple):
    names: list[str]
    needs: list[str]
    recipe: str


def make_rules(makefile: str) -> list[Rule]:
    """With the variables filled in. `$(SOURCES:.c=.o)` stands for the sources."""
    makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    variables = {"MAKE": "make"}
    for name, more, value in _MAKE_ASSIGNMENT.findall(makefile):
        variables[name] = f"{variables.get(name, '')} {value}" if more else value
    for _ in range(_MAKE_DEPTH):
        makefile = _MAKE_VARIABLE.sub(lambda m: variables.get(m[1], f"${{{m[1]}}}"), makefile)
    return [Rule(a.split(), b.split(), c) for a, b, c in _MAKE_RULE.findall(makefile)]


def default_goal(rules: list[Rule]) -> list[str]:
    return [rule.names[0] for rule in rules if not re.match(r"\.|.*%", rule.names[0])][:1]


def make_recipes(makefile: str, targets: list[str]) -> Iterator[str]:
    """The command lines for `targets`, or for the first target, and for all that those need."""
    rules = make_rules(makefile)
    wanted = list(targets or default_goal(rules))
    for target in wanted:
        for names, needs, recipe in rules:
            if target in names:
                wanted += [need for need in needs if need not in wanted]
                lines = recipe.replace("$<", "".join(needs[:1])).replace("$^", " ".join(needs))
                yield from (line.lstrip("\t @+-").replace("$$", "$") for line in lines.split("\n"))
