"""Tells the recorder which test pytest runs. An older Python has no recorder."""

import sys


def pytest_runtest_logstart(nodeid: str) -> None:
    if recording := sys.modules.get("automaton_probe.recording"):
        recording.begin_test(nodeid)


def pytest_runtest_logfinish() -> None:
    pytest_runtest_logstart("")
