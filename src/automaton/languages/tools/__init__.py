"""A project's own linters, formatters and type checkers: finding, running and reading them."""
