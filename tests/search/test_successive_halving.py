from automaton.search.successive_halving import first_pairs, run_heats
from benchmarks.false_landings import simulate


def test_each_heat_halves_the_field_and_doubles_the_pairs():
    heats = []

    def race(numbers, pairs):
        heats.append((len(numbers), pairs))
        return [None if number == 9 else number / 100 for number in numbers]

    order = [standing.number for standing in run_heats(range(1, 10), race, pairs=3)]

    assert order == [8, 7, 6, 5, 4, 3, 2, 1]
    assert heats == [(9, 3), (4, 6), (2, 12)]


def test_a_slow_benchmark_gets_shorter_heats_and_a_noisy_one_longer():
    heats = []

    def race(numbers, pairs):
        heats.append((len(numbers), pairs))
        return [0.0] * len(numbers)

    run_heats(range(8), race, pairs=6, affordable=40)

    assert heats == [(8, 1), (4, 2), (2, 4)]
    assert [first_pairs(noise, 0.03) for noise in (0.01, 0.07, 0.3)] == [3, 6, 9]


def test_eight_no_ops_at_five_percent_noise_land_in_at_most_two_percent_of_iterations():
    winners, _ = simulate([0.0] * 8, noise=0.05, count=1000)
    assert 1000 - winners[None] <= 20


def test_one_real_gain_among_them_is_found():
    winners, _ = simulate([0.0] * 7 + [0.1], noise=0.05, count=200)
    assert winners[7] >= 190
