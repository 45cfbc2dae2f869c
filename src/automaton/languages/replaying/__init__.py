"""Outlining, recording and replaying code, for each language that can."""
