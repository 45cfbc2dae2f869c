"""Replay for Python. Its probe is in `probes/automaton_probe`."""
