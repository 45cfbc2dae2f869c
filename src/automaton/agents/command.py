"""Any program as an agent: it reads the prompt on stdin and edits the current folder."""

import re
import time

from automaton.agents.calls.account import LONGEST_TEXT, Account, Usage
from automaton.agents.calls.calling import wait_out
from automaton.agents.calls.session import Session
from automaton.agents.protocol import Call, Reply
from automaton.store.records import Ended, Failure
from automaton.system.process import Result
from automaton.system.secrets import redact

TRY_LATER = 75
"""EX_TEMPFAIL, with which a command asks for a back-off."""
_FIELD = rf"({'|'.join(Usage._fields)}|usd)=(\d{{1,15}}(?:\.\d+)?)"
_USAGE = re.compile(rf"^USAGE(?: +{_FIELD})+[ \r]*$\n?", re.MULTILINE)


class CommandAgent:
    def work(self, call: Call) -> Reply:
        command = call.context.definition.agent.command
        assert command
        with Session(call) as session:
            account = session.account

            def listen(line: str) -> None:
                account.log(line)
                # A command that echoes its prompt reports nothing by that.
                if _USAGE.match(line) and line.strip() not in call.prompt:
                    _add_usage(account, dict(re.findall(_FIELD, line)))

            result = session.run(command, listen, account.log)
            account.text = _USAGE.sub("", result.out[:LONGEST_TEXT])
            return session.reply(None if result.ok else session.stopped or _ending(call, result))


def _add_usage(account: Account, fields: dict[str, str]) -> None:
    before = account.answers.get("all", Usage())
    more = (float(fields.get(kind, 0)) for kind in Usage._fields)
    account.answered("all", Usage.of(*map(sum, zip(before, more, strict=True))))
    if "usd" in fields:
        account.usd = (account.usd or 0) + float(fields["usd"])


def _ending(call: Call, result: Result) -> Ended:
    words = redact(f"The agent {result.explain()}")
    if result.code == TRY_LATER:
        return wait_out(call.context.loop, "overloaded", words, None, time.time())
    return Failure("timeout" if result.timed_out else "agent", words)


AGENT = CommandAgent()
