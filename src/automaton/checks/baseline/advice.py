"""What a failing baseline most likely lacks, and the key that mends it. Pure."""

import re

_NAME = r"[A-Z][A-Z0-9]*_[A-Z0-9_]+"
_SIGNS = (
    (
        r"The service `(.+?)` (?:exited|was not ready)",
        "The service {} has to stay in the foreground and write only under $TMPDIR. With Landlock "
        "as the sandbox it also needs `sandbox.network=true`.",
    ),
    (
        r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^./'][^']*)'",
        "The module {} is missing. Install it in the project's environment, or with a command in "
        "`setup`. If git ignores its file, name that in `copy`.",
    ),
    (
        r"(?:pytest|__main__\.py): error: unrecognized arguments: (-[\w-]+)",
        "pytest lacks the plugin that knows {}. Install it in the project's environment.",
    ),
    (
        r"(offline mode|--offline was specified|go: downloading)",
        "Gates use only the packages that you have downloaded. Run the tests once yourself.",
    ),
    (
        r"(?i)read-only file system.*/(node_modules|\.?venv)/",
        "A command writes in your {}, which is lent read-only. Give the loop its own, with the "
        "command that installs your packages: `--set setup=COMMAND`.",
    ),
    (
        rf"KeyError: '({_NAME})'|({_NAME}): (?:parameter (?:null or )?not set|unbound variable)"
        rf"|(?i:variable) ['\"`$]*({_NAME})"
        rf"|({_NAME})['\"`]? (?:is )?(?:not set|not defined|required|missing)",
        "Commands do not get your variables. Pass {0} on with `--set env={0}`, or give it a value "
        "with `--set env={0}=VALUE`. If it names a server, start that with `services`.",
    ),
    (
        r"(?is)(?:port |:)(\d{2,5})\b.{0,60}?(?:connection refused|ECONNREFUSED)"
        r"|ECONNREFUSED \S*:(\d+)|(connection refused)",
        "Nothing answers ({}): gates have a loopback of their own. Start the server with "
        "`services`, or let them reach yours with `sandbox.network=true`.",
    ),
    (
        r"(Temporary failure in name resolution|Network is unreachable|EAI_AGAIN|ENOTFOUND)",
        "Gates have no network ({}). Download in `setup`, or set `sandbox.network=true`.",
    ),
    (
        r"(?m)([\w.+-]+): (?:command )?not found$",
        "The program {} is missing. Install it, or have `setup` do that.",
    ),
)
_USUAL = "Mend that on the base branch, or change the loop's commands, `setup` or `copy`."


def remedy_for(failure: str) -> str:
    found = ((re.search(sign, failure), words) for sign, words in _SIGNS)
    remedies = [words.format(next(filter(None, sign.groups()))) for sign, words in found if sign]
    return " ".join(remedies[:2]) or _USUAL
