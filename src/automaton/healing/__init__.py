"""Failures become tasks, harm is taken back, and a healer watches the loop."""
