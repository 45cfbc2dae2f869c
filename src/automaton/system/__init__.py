"""Processes, git, workspaces, sandboxes and files."""
