from remit.display.numbers import compact, dollars, duration
from remit.display.translation import translator


def test_counts_round_into_the_next_unit():
    counts = (950, 6_140, 9_960, 61_400, 999_600, 1_240_000)
    assert list(map(compact, counts)) == ["950", "6.1k", "10k", "61k", "1.0M", "1.2M"]


def test_small_costs_keep_two_digits():
    assert list(map(dollars, (0, 0.0065, 0.023, 0.19, 12))) == ["$0.00", "$0.0065", "$0.023", "$0.19", "$12.00"]


def test_durations_in_both_languages():
    assert list(map(duration, (0, 3.84, 42.4, 59.6, 252, 3_900))) == ["0s", "3.8s", "42s", "1m 0s", "4m 12s", "1h 5m"]
    assert duration(252, translator("zh")) == "4分 12秒"
