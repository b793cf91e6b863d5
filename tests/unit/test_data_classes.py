"""What counts as one class of a text, and what is several labels or a score."""

import pandas as pd
import pytest
from reading import read_examples

from headprune.config.data import Source
from headprune.errors import InputError


@pytest.fixture(params=["dev.csv", "dev.jsonl"])
def read(tmp_path, request):
    def read(labels, **settings):
        frame = pd.DataFrame({"text": [f"Note {row} is short." for row in range(len(labels))], "label": labels})
        path = tmp_path / request.param
        path.write_text(frame.to_csv() if path.suffix == ".csv" else frame.to_json(orient="records", lines=True))
        examples = read_examples(
            Source(language="en", split="dev", files=[str(path)], **settings), "text_classification"
        )
        return [item.labels[0] for item in examples.items]

    return read


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C#", "F#", "C++"],
        ["Arts, crafts", "Arts", "Toys"],
        ["food#price", "food#taste", "drink#price"],
        ["good", "very good", "very bad", "bad"],
        ["[deleted]", "kept"],
        [str(number) for number in range(77)],
        [str(number / 2).removesuffix(".0") for number in range(11)],
        ["1", "1,5", "2", "4,5", "5"],
        ["1.1", "1.2", "2.1"] * 3,
        ["-2", "-1", "0", "1", "2"],
    ],
)
def test_classes_stay_classes(read, labels):
    assert read(labels) == labels


@pytest.mark.parametrize(
    "labels",
    [
        *(["wet", "cold", f"wet{mark}cold"] for mark in ("#", ",", ", ", ";", "|", "+", " ")),
        ["3", "8", "3,12"],
        ["3", "8", "2 4 9"],
        [["wet"], [], ["wet", "cold"]],
        [[3], [8], [3, 8]],
    ],
)
def test_several_labels_are_refused(read, labels):
    with pytest.raises(InputError, match=r"dev\.\w+, line [34]: .*Multi-label"):
        read(labels)


@pytest.mark.parametrize("labels", [[0.0, 3.8, 4.75], [number / 5 for number in range(26)] * 9, ["3,8", "0,25"]])
def test_scores_are_refused(read, labels):
    with pytest.raises(InputError, match=r"dev\.\w+, line \d: .*Regression"):
        read(labels)


def test_the_label_map_declares_a_class(read):
    assert read(["wet", "cold", "wet#cold"], label_map={"wet#cold": "wet#cold"}) == ["wet", "cold", "wet#cold"]
    assert read([0.2, 4.7], label_map={"0.2": "low", "4.7": "high"}) == ["low", "high"]


def test_a_list_of_one_label_is_that_label_and_an_empty_one_is_none(read):
    assert read([["wet"], [], ["Arts, crafts"]]) == ["wet", "Arts, crafts"]


def test_a_common_minus_one_is_never_skipped_unasked(read):
    labels = ["-1", "0", "1", "2"] * 5
    with pytest.raises(InputError, match="'-1' may be the negative class"):
        read(labels)
    assert read(labels, label_map={"-1": "-1"}) == labels
    assert read(labels, label_map={"-1": "-"}) == ["0", "1", "2"] * 5
