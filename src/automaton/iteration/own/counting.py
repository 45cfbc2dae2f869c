"""Runs the command of a checkout, and counts Python's instructions for each of its files.

    python counting.py SOURCE OUTPUT ARGUMENT...

What a library does is counted for the file that called or imported it. A time would drown in noise.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from types import FrameType
from typing import Any


def main() -> int:
    _, source, output, *sys.argv[1:] = sys.argv
    counts = Counter[str]()

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        caller: FrameType | None = frame
        while caller and not caller.f_code.co_filename.startswith(source + os.sep):
            caller = caller.f_back
        name = caller.f_code.co_filename[len(source) + 1 :] if caller else ""
        frame.f_trace_opcodes, frame.f_trace_lines = True, False

        def on_instruction(*_: object) -> Any:
            counts[name] += 1
            return on_instruction

        return on_instruction

    # Python 3.12 reports instructions only if some frame has asked before the tracing starts.
    sys._getframe().f_trace_opcodes = True
    sys.settrace(on_call)
    code: int = __import__("automaton.__main__").__main__.main()
    is_whole = sys.gettrace() is on_call
    sys.settrace(None)
    Path(output).write_text(json.dumps(counts))
    return code if is_whole else 1


if __name__ == "__main__":
    sys.exit(main())
