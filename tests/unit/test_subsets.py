import pytest

from headprune.artifacts.examples import Example, Examples
from headprune.data.subsets import capped, carve, dev_subset
from headprune.errors import InputError


def pairs(language, count=900):
    return Examples([Example((f"{language} {row // 3}", f"{language} {row}"), ("neutral",)) for row in range(count)])


def rows(examples):
    return [int(item.texts[1].split()[1]) for item in examples.items]


def test_parallel_data_gives_the_same_rows_and_the_seed_changes_them():
    english, swahili, reseeded = (
        rows(dev_subset(pairs(code), 512, seed)) for code, seed in (("en", 0), ("sw", 0), ("en", 1))
    )
    assert english == swahili != reseeded
    assert len(set(english)) == 512


def test_a_small_dev_set_is_used_whole_with_a_notice():
    subset = dev_subset(pairs("el", 403), 512, 0)
    assert sorted(rows(subset)) == list(range(403))
    assert "403 examples" in subset.notices[0]


def test_carving_keeps_each_premise_on_one_side():
    dev, test = carve(pairs("en"), 512, 0)
    assert (len(dev.items), len(test.items)) == (512, 900 - 513)
    assert not {item.texts[0] for item in dev.items} & {item.texts[0] for item in test.items}
    assert rows(dev) == rows(carve(pairs("sw"), 512, 0)[0])


def test_carving_away_the_whole_test_set_is_refused():
    with pytest.raises(InputError, match="Lower dev_size"):
        carve(pairs("en", 300), 512, 0)


def test_a_capped_test_set_is_a_sample_not_the_first_rows():
    chosen = rows(capped(pairs("en"), 100, 0))
    assert len(set(chosen)) == 100
    assert max(chosen) > 800
