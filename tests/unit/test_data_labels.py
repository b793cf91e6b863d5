import pytest

from headprune.artifacts.examples import Example, Examples
from headprune.data.labels import label_names, match_labels
from headprune.errors import InputError

NLI = ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]


def labelled(*labels):
    items = [Example(("A text.",), (label,), f"dev.tsv, line {n}") for n, label in enumerate(labels, 1)]
    return Examples(items, ["a notice"])


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (["entailment", " Neutral ", "contradictory"], NLI, ["ENTAILMENT", "NEUTRAL", "CONTRADICTION"]),
        (["neutral.", "ｎｅｕｔｒａｌ"], NLI, ["NEUTRAL", "NEUTRAL"]),
        (["CONJ", "noun"], ["NOUN", "CCONJ"], ["CCONJ", "NOUN"]),
        (["conj", "cconj"], ["CCONJ", "CONJ"], ["CONJ", "CCONJ"]),
        (["Not entailment"], ["entailment", "not_entailment"], ["not_entailment"]),
        (["1", "0", "1.0"], ["LABEL_0", "LABEL_1"], ["LABEL_1", "LABEL_0", "LABEL_1"]),
        (["1", "5"], ["5", "1"], ["1", "5"]),
        (["a", "A"], ["A", "a"], ["a", "A"]),
    ],
)
def test_labels_match_by_name(labels, names, expected):
    matched = match_labels(labelled(*labels), names)
    assert [item.labels[0] for item in matched.items] == expected
    assert (matched.items[0].origin, matched.notices) == ("dev.tsv, line 1", ["a notice"])


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [
        (["neutral", "0"], NLI, r"line 2: .* is a number.*data\.label_map"),
        (["neutral"], ["LABEL_0", "LABEL_1"], r"line 1: .* config key `labels`"),
        (["neutral", "NEUTRL"], NLI, r"line 2: unknown label 'NEUTRL'. Did you mean 'NEUTRAL'\?.*data\.label_map"),
        (["2"], ["LABEL_0", "LABEL_1"], "unknown label '2'"),
        (["Ab"], ["AB", "ab"], "could be any of AB, ab"),
    ],
)
def test_doubtful_labels_are_refused(labels, names, message):
    with pytest.raises(InputError, match=message):
        match_labels(labelled(*labels), names)


def test_label_set_merges_spellings():
    examples = labelled("neutral", "Neutral", "neutral", "contradictory", "contradiction", "entailment")
    assert label_names(examples) == ["contradiction", "entailment", "neutral"]


def test_numbers_sort_by_value():
    assert label_names(labelled("10", "2", "1")) == ["1", "2", "10"]
