import platform
from types import SimpleNamespace

import psutil
import pytest

from automaton.install.doctor.machine import describe_gpu
from tests.agents.support import stand_in


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            "echo 'NVIDIA GeForce RTX 4090, 24564'",
            "4090 with 24 GiB: a local model of up to about 32B",
        ),
        ("echo 'A, 24576'; echo 'B, 24576'", "B with 24 GiB: a local model of up to about 70B"),
        ("echo 'Small, 4096'", "too little"),
        ("echo 'Shared, [N/A]'", "No NVIDIA"),
        ("echo 'NVIDIA-SMI has failed, 1'; exit 9", "No NVIDIA"),
    ],
)
def test_nvidia(script, words, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    stand_in(script, "nvidia-smi")
    assert words in describe_gpu()


def test_apples_unified_memory(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16 * 2**30))
    assert "(16 GiB unified) with 11 GiB: a local model of up to about 8B" in describe_gpu()
