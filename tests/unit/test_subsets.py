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


def with_rare_labels():
    labels = {17: "rare", 555: "rarer", 899: "rarest"}
    return Examples([Example((f"text {row}", f"- {row}"), (labels.get(row, "usual"),)) for row in range(900)])


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_subset_holds_every_label_and_otherwise_the_same_rows(seed):
    plain = rows(dev_subset(with_rare_labels(), 64, seed))
    drawn = rows(dev_subset(with_rare_labels(), 64, seed, every_label=True))
    carved, rest = map(rows, carve(with_rare_labels(), 64, seed, every_label=True))
    assert len(drawn) == len(carved) == 64
    assert {17, 555, 899} <= set(drawn) & set(carved)
    assert drawn[:60] == plain[:60]
    assert sorted(carved + rest) == list(range(900))


def test_dev_examples_that_repeat_the_test_are_replaced_and_counted():
    plain = rows(dev_subset(pairs("en"), 100, 0))
    test = Examples([Example((f"EN  {plain[3] // 3}!", "another hypothesis"), ("neutral",))])
    subset = dev_subset(pairs("en"), 100, 0, test=test)
    assert len(set(rows(subset))) == 100
    assert all(row // 3 != plain[3] // 3 for row in rows(subset))
    assert sum(one != other for one, other in zip(rows(subset), plain, strict=True)) <= 3
    assert subset.notices == ["3 of 900 dev examples repeat the test data, and are left out."]


def test_a_first_text_that_all_pairs_share_is_no_leak():
    dev, test = (Examples([Example(("topic", f"- {row}"), ("yes",)) for row in part]) for part in (range(9), (8, 9)))
    assert sorted(rows(dev_subset(dev, 9, 0, test=test))) == list(range(8))


def test_a_translation_repeats_another_by_either_side():
    dev = Examples([Example((one,), (other,)) for one, other in ("aw", "bx", "cy", "dz")])
    test = Examples([Example(("a",), ("q",)), Example(("r",), ("x",))])
    assert set(dev_subset(dev, 4, 0, test=test, translates=True).items) == set(dev.items[2:])


def test_texts_that_differ_only_in_a_vowel_sign_are_not_repeats():
    dev, test = (Examples([Example((word,), ("x",)) for word in words]) for words in (("कि", "की", "?"), ("का", "!")))
    assert len(dev_subset(dev, 3, 0, test=test).items) == 3


def test_the_same_file_for_dev_and_test_is_refused():
    with pytest.raises(InputError, match="dev_from_test"):
        dev_subset(pairs("en"), 512, 0, test=pairs("en"))
