"""Whether a candidate has proved itself. `judge.py` has the list of checks."""
