"""A served folder's README.md: what the model is, what was measured, and code that serves it."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from headprune.artifacts.files import write_text
from headprune.compact.onnx import Served, seconds_per_example, served_bytes

_TIMED_TOKENS = 24
_START = """import json

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

folder = "."
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
with open(f"{folder}/labels.json", encoding="utf-8") as file:
    names = json.load(file)["id2label"]


def logits_of(encoded):
    given = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
    return session.run(["logits"], {each.name: np.array([given[each.name]]) for each in session.get_inputs()})[0][0]


"""
_CLASSIFY = """def label_of(text, second=None):
    return names[str(logits_of(tokenizer.encode(text, second)).argmax())]


print(label_of("Your text"))
"""
_TAG = """def tags_of(words):
    encoded = tokenizer.encode(words, is_pretokenized=True)
    by_word = [[] for _ in words]
    for word, token, logits in zip(encoded.word_ids, encoded.tokens, logits_of(encoded)):
        if word is not None:
            by_word[word].append((token, names[str(logits.argmax())]))
    # A word past the length limit has no tag.
    return [%s[1] if tokens else None for tokens in by_word]


print(tags_of(["Your", "words"]))
"""
_PIECES = {"first": "tokens[0]", "first_nonblank": 'min(tokens, key=lambda each: each[0] in ("▁", "Ġ"))'}


def write_card(folder: Path, about: dict[str, Any], tokenizer: Any, labels: list[str]) -> None:
    """From a `CompactModel`'s facts. The folder must already hold the served files, which are timed and weighed."""
    tags = {"pipeline_tag": about["task"].replace("_", "-"), "tags": ["headprune", "onnx"]}
    if "language" in about:
        tags["language"] = about["language"]
    heads, neurons = (sum(shape[units] for shape in about["layers"]) for units in ("heads", "neurons"))
    facts = {
        "Source checkpoint": _code(about["source"]) if about["source"] else "not named",
        "Language": _code(about["language"]) if "language" in about else "not named",
        "Labels": ", ".join(map(_code, labels)),
        "Layers": f"{heads} heads and {neurons} feed-forward neurons in all",
        "Data": _data(about),
        "Score": _score(about["score"]) if "score" in about else "not measured for these weights",
        "Speed": _speed(folder, about.get("score", {}), tokenizer),
        "Size": f"{served_bytes(folder) / 1e6:.1f} MB with its tokenizer, in {about['precision']}",
    }
    code = _START + (_TAG % _PIECES[about["label_piece"]] if "label_piece" in about else _CLASSIFY)
    page = [f"---\n{yaml.safe_dump(tags)}---", f"# A compact model for {about['task'].replace('_', ' ')}"]
    page.append("\n".join(f"- **{name}:** {fact}" for name, fact in facts.items()))
    page.append(f"## Serving\n\nIt reads up to {tokenizer.model_max_length} tokens, from its own tokenizer.")
    if tokenizer.is_fast:
        page.append(f"```python\n{code}```")
    if "flops" in about:
        page.append("For `pipeline` or further training, load it with `headprune.CompactModel.load(folder)`.")
    write_text(folder / "README.md", "\n\n".join(page) + "\n")


def _code(text: str) -> str:
    """Users' text as a code span, in which Markdown and HTML stay text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}" if len(fence) > 1 else f"`{' '.join(text.split())}`"


def _data(about: dict[str, Any]) -> str:
    counts = {"labelled examples": about.get("labelled"), "model-labelled texts": about.get("texts")}
    parts = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"compacted on {parts}" if parts else "the checkpoint's own weights, under a mask"


def _score(score: dict[str, Any]) -> str:
    after, delta, low, high = (100 * score[key] for key in ("score", "delta", "ci_low", "ci_high"))
    return (
        f"{score['metric']} of {after:.1f} on {score['examples']} test examples, which is {delta:+.1f} "
        f"points ({100 * score['confidence']:g}% interval {low:+.1f} to {high:+.1f}) against the source checkpoint"
    )


def _speed(folder: Path, score: dict[str, Any], tokenizer: Any) -> str:
    how = "on one CPU thread in batches of 16"
    if "speedup" in score:
        return f"{1000 * score['seconds']:.2f} ms a text {how}, {score['speedup']:.1f} times as fast as the source"
    tokens = min(_TIMED_TOKENS, tokenizer.model_max_length)
    batch = dict.fromkeys(tokenizer.model_input_names, np.ones((16, tokens), int))
    (seconds,) = seconds_per_example([(Served(folder), [batch])])
    return f"{1000 * seconds:.2f} ms for a text of {tokens} tokens, {how}"
