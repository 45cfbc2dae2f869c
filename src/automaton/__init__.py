"""Automaton improves a git repository while its owner is away."""

__version__ = "0.1.0"
