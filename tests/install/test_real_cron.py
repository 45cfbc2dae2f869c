"""A throwaway user installs with a stock Python, and the real daemon lands a change."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import needs_root, require

_FOR_DOWNLOADS = ("PIP_", "SSL_CERT", "REQUESTS_CA", "http_proxy", "https_proxy")


@pytest.mark.long
def test_the_daemon_lands_a_tested_change(upstream, tmp_path):
    needs_root()
    for program in ("/usr/sbin/cron", "/usr/bin/python3", "bwrap"):
        require(program)
    passed = {name: value for name, value in os.environ.items() if name.startswith(_FOR_DOWNLOADS)}
    passed.pop("PIP_FIND_LINKS", None)
    namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]

    result = subprocess.run(
        [*namespaces, "sh", Path(__file__).with_name("real_cron.sh"), upstream.path, tmp_path],
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **passed},
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert "Drop else after return (RET505)" in result.stdout
    assert "Tests: 5 passed" in result.stdout
    assert 'MAILTO = ""\n# mine\n' in result.stdout
