"""Ordinary life never stops a loop. `benchmarks/year.py` runs the whole year."""

import pytest

from tests.queue.year import Year


@pytest.mark.long
def test_some_days_beside_a_busy_maintainer_need_no_owner(tmp_path):
    year = Year(tmp_path, seed=1, say=print)
    year.live(ticks=60)
    assert year.endings["landed"] >= 15
