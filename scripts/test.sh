#!/bin/sh
# Builds a development environment in .venv, if there is none, and runs the tests in it.
# Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
# Sandboxed commands cannot cache bytecode, and are slow where nothing else has.
unset PYTHONDONTWRITEBYTECODE
if ! cmp -s pyproject.toml .venv/pyproject.toml; then
    if command -v uv >/dev/null; then
        uv venv --quiet --clear --python '>=3.11' .venv
        uv pip install --quiet --python .venv/bin/python --editable "${PWD}[dev]"
    else
        python3 -m venv --clear .venv
        .venv/bin/python -m pip install --quiet uv
        # uv is many times faster, but only pip reads a mirror from pip's own settings.
        .venv/bin/uv pip install --quiet --python .venv/bin/python --editable "${PWD}[dev]" ||
            .venv/bin/python -m pip install --quiet --editable "${PWD}[dev]"
    fi
    cp pyproject.toml .venv/pyproject.toml
fi
# Tests wait for processes a good deal, so two share each core.
exec .venv/bin/python -m pytest --numprocesses "$((2 * $(getconf _NPROCESSORS_ONLN)))" \
    --maxprocesses 8 --dist worksteal "$@"
