"""Raw text, in the layouts that people have it in."""

import gzip
import tracemalloc

import pytest

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data import unlabelled
from headprune.errors import InputError

SENTENCES = [("Anna wohnt hier",), ("Es regnet",)]
CONLLU = "".join(
    "".join(f"{place}\t{word}\t_\t_\t_\t_\t_\t_\t_\t_\n" for place, word in enumerate(text.split(), 1)) + "\n"
    for (text,) in SENTENCES
)


def read(path, per_token):
    return unlabelled.read_unlabelled(Source(language="de", split="unlabelled", files=[str(path)]), per_token, 0)


@pytest.mark.parametrize(
    ("name", "content", "per_token", "expected"),
    [
        ("a.txt", "Anna wohnt hier\r\n\r\nEs regnet\r\n", True, SENTENCES),
        ("a.txt", "Anna wohnt hier\nEs regnet", False, SENTENCES),
        ("a.txt", "Anna\nwohnt\nhier\n\nEs\nregnet\n", True, SENTENCES),
        ("a.tsv", "Anna\nwohnt\nhier\n\nEs\nregnet\n", True, SENTENCES),
        ("a.txt", "[Bild] Anna [1]\n['Es regnet']\n", True, [("[Bild] Anna [1]",), ("['Es regnet']",)]),
        ("a.conllu", CONLLU, True, SENTENCES),
        ("a.jsonl", '{"tokens": ["Anna", "wohnt", "hier"]}\n{"tokens": ["Es", "regnet"]}\n', True, SENTENCES),
        ("a.csv", "id,text\n1,Anna wohnt hier\n2,Es regnet\n", False, SENTENCES),
        ("a.csv", "id,text\n1,Anna wohnt hier\n2,Es regnet\n", True, SENTENCES),
        ("a.tsv", "premise\thypothesis\nEs regnet\tEs ist nass\n", False, [("Es regnet", "Es ist nass")]),
    ],
)
def test_layouts(tmp_path, name, content, per_token, expected):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert [item.texts for item in read(tmp_path / name, per_token).items] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_file_is_sampled_evenly_within_a_fixed_memory(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(unlabelled, "MOST_TEXTS", 200)
    monkeypatch.setattr(unlabelled, "_LARGE_BYTES", 1000)
    content = "".join(f"{number} {'grün ' * 40}\n" for number in range(40_000)).encode(encoding)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(content))
    read(tmp_path / "a.txt.gz", False)
    tracemalloc.start()
    numbers = [int(item.texts[0].split()[0]) for item in read(tmp_path / "a.txt.gz", False).items]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(numbers)) == 400
    assert 18_000 < sum(numbers) / 400 < 22_000
    assert peak < len(content) / 3


def test_held_out_texts_are_left_out_and_too_few_are_named():
    texts = Examples([Example((text,), (), "a.txt") for text in ("Es regnet.", "es regnet", "Anna", "Paul")])
    found = unlabelled.usable_texts(texts, [Example(("Es", "regnet"), ("O", "O"))], 0)
    assert sorted(item.texts for item in found.items) == [("Anna",), ("Paul",)]
    assert "only 2 different unlabelled texts. A compact model needs about 4,000" in found.notices[-1]
    with pytest.raises(InputError, match="one text on each line"):
        unlabelled.usable_texts(Examples(texts.items[:2]), [], 0)
