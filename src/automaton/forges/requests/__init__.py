"""One pull request for each change, under `land.pull_request: each`.

The queue stays a line. A request shows one change, and those that amend it, alone on the base.
"""
