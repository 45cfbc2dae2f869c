"""Records and replays a project's calls, inside the sandbox and in the project's own Python.

That Python may be as old as 3.9, and has none of Automaton's packages.
`languages/replaying/protocol.py` describes the records that go in and out.
"""
