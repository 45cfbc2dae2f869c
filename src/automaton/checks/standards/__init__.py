"""A candidate keeps to the project's own standards.

Each tool runs on the candidate first, and on the baseline only if it has something to say.
"""
