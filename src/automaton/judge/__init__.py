"""Decides whether a candidate has proved itself."""
