from datetime import UTC, datetime

import pytest

from automaton.agents.calls.calling import back_off
from automaton.agents.cli.trouble import Trouble, meaning, reset_time

pytestmark = pytest.mark.quick
NOW = datetime(2026, 7, 1, 15, 0).timestamp()


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("Not logged in · Please run /login", "auth"),
        ("unexpected status 401 Unauthorized: no", "auth"),
        ("Your refresh token was already used.", "auth"),
        ("429 Slow down", "usage-limit"),
        ("Rate limit reached for this API key", "usage-limit"),
        ("You\u2019ve hit your usage limit. Try again at 12:00 PM.", "usage-limit"),
        ("429 You exceeded your quota, please check your plan and billing details", "other"),
        ("429 Please check your plan and billing details. Please retry in 20.5s", "usage-limit"),
        ("API Error: 529 {}", "overloaded"),
        ("We're currently experiencing high demand", "overloaded"),
        ("Connection error.", "unreachable"),
        ("The prompt has 429 lines too many", "other"),
        ("API Error: 400 max_tokens is too large for this API key", "other"),
    ],
)
def test_meaning(words, kind):
    assert meaning(Trouble(words), NOW) == kind


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("try again at 12:00 PM.", datetime(2026, 7, 2, 12, 0, 59)),
        ("try again at 3:00 PM.", datetime(2026, 7, 1, 15, 0, 59)),
        ("try again at 12:05 AM", datetime(2026, 7, 2, 0, 5, 59)),
        ("try again at Jul 5th, 2026 8:19 PM", datetime(2026, 7, 5, 20, 19, 59)),
        ("resets Jan 2, 9am", datetime(2027, 1, 2, 9, 0, 59)),
        ("resets Jul 4 at 5pm (Asia/Tokyo)", datetime(2026, 7, 4, 8, 0, 59, tzinfo=UTC)),
        ("Try again in 5 days 22 hours 11 minutes.", datetime(2026, 7, 7, 13, 11)),
        ("Your quota will reset after 2h3m4s.", datetime(2026, 7, 1, 17, 3, 4)),
        ("Try again in ~45 min.", datetime(2026, 7, 1, 15, 45)),
        ("try again in 500ms", datetime(2026, 7, 1, 15, 0, 0, 500_000)),
        ("try again at Feb 31st, 2026 8:19 PM", None),
        ("try again later", None),
    ],
)
def test_reset_time(words, moment):
    assert reset_time(Trouble(words), NOW) == (moment and moment.timestamp())


def test_the_back_off_is_bounded():
    assert [back_off(count) for count in (1, 2, 6, 7, 10**6)] == [60, 120, 1920, 3600, 3600]
