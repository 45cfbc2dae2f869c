from tests.support import automaton


def test_the_tour_rejects_a_cheat_lands_a_fix_and_leaves_no_loop():
    shown = automaton("--tour").stdout
    assert shown.index("rejected") < shown.index("landed") < shown.index("-    else:")
    assert "5 passed" in shown
    assert "fits(" in shown.partition("rejected (behaviour)")[2].partition("Before: False")[0]
    assert '"loops": []' in automaton("--status", "--json").stdout
