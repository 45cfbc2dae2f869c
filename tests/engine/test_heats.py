from automaton.engine.heats import run_heats
from benchmarks.false_landings import simulate


def test_each_heat_halves_the_field_and_doubles_the_pairs():
    heats = []

    def race(numbers, pairs):
        heats.append((len(numbers), pairs))
        return [None if number == 9 else number / 100 for number in numbers]

    order = [standing.number for standing in run_heats(range(1, 10), race, most_pairs=10)]

    assert order == [8, 7, 6, 5, 4, 3, 2, 1]
    assert heats == [(9, 3), (4, 6), (2, 10)]


def test_eight_no_ops_at_five_percent_noise_land_in_at_most_two_percent_of_iterations():
    winners, _ = simulate([0.0] * 8, noise=0.05, count=2000)
    assert 2000 - winners[None] <= 40


def test_one_real_gain_among_them_is_found():
    winners, _ = simulate([0.0] * 7 + [0.1], noise=0.05, count=200)
    assert winners[7] >= 190
