"""The public data sets, where a copy lies beside the repository."""

from pathlib import Path

import pytest
from reading import read_examples

from headprune.config.data import Source
from headprune.data.labels import label_names

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.mark.parametrize(
    ("file", "task", "count", "labels"),
    [
        ("udpos/dev-tr.tsv", "token_classification", 1967, 14),
        ("conllu/en_ewt-ud-dev.conllu", "token_classification", 2001, 17),
        ("xnli/dev-zh.tsv", "text_classification", 2490, 3),
        ("nli-en/base-train.tsv", "text_classification", 8500, 3),
    ],
)
def test_every_example_is_read(file, task, count, labels):
    if not (DATA / file).exists():
        pytest.skip(f"../shared/data/{file} is absent")
    examples = read_examples(Source(language="xx", split="dev", files=[str(DATA / file)]), task)
    assert (len(examples.items), len(label_names(examples)), examples.notices) == (count, labels, [])
