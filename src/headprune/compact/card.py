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
if hasattr(tokenizer, "compile"):  # from tokenizers 1.0 on
    tokenizer = tokenizer.compile()
session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
with open(f"{folder}/labels.json", encoding="utf-8") as file:
    names = json.load(file)["id2label"]


def logits_of(ids, type_ids):
    given = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": type_ids}
    inputs = {each.name: np.array([given[each.name]], np.int64) for each in session.get_inputs()}
    return session.run(["logits"], inputs)[0][0]


"""
_CLASSIFY = """def label_of(text_or_pair):
    (encoded,) = tokenizer.encode_batch([text_or_pair])
    return names[str(logits_of(encoded.ids, encoded.type_ids).argmax())]


print(label_of("Your text"))
"""
_TAG = """def tags_of(words):
    start, end = tokenizer.encode("").ids
    ids, places = [start], []
    for word in words:
        own = tokenizer.encode(word, add_special_tokens=False).ids[: {limit} - len(ids)]
        places.append(len(ids){skip} if own else None)
        ids += own
    logits = logits_of([*ids, end], [0] * (len(ids) + 1))
    # A word past the length limit has no tag.
    return [place and names[str(logits[place].argmax())] for place in places]


print(tags_of(["Your", "words"]))
"""
_SKIPS = {"first": "", "first_nonblank": ' + (len(own) > 1 and tokenizer.id_to_token(own[0]) in ("▁", "Ġ"))'}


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
        "Score": _score(about["measured"]),
        "Speed": _speed(folder, about["measured"], tokenizer),
        "Size": f"{served_bytes(folder) / 1e6:.1f} MB with its tokenizer, in {about['precision']}",
    }
    code = _START + _CLASSIFY
    if "label_piece" in about:
        code = _START + _TAG.format(limit=tokenizer.model_max_length - 1, skip=_SKIPS[about["label_piece"]])
    kind = "A compact model" if "flops" in about else "An ONNX model"
    page = [f"---\n{yaml.safe_dump(tags)}---", f"# {kind} for {about['task'].replace('_', ' ')}"]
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
    return f"compacted on {parts}" if parts else "the checkpoint's own weights"


def _score(measured: dict[str, Any]) -> str:
    parts = []
    if test := measured.get("test"):
        after, delta, low, high = (100 * test[key] for key in ("score", "delta", "ci_low", "ci_high"))
        parts.append(
            f"{test['metric']} of {after:.1f} on {test['examples']} test examples, which is {delta:+.1f} points "
            f"({100 - 100 * test['alpha']:g}% interval {low:+.1f} to {high:+.1f}) against the source checkpoint"
        )
    if found := measured.get("agreement"):
        score, low, high = (100 * found[key] for key in ("score", "ci_low", "ci_high"))
        parts.append(
            f"agreement of {score:.1f} (95% interval {low:.1f} to {high:.1f}) with its teacher on {found['texts']} "
            "held-out texts, which is not accuracy"
        )
    return "; ".join(parts) or "not measured for these weights"


def _speed(folder: Path, measured: dict[str, Any], tokenizer: Any) -> str:
    how = "on one CPU thread in batches of 16"
    if "speedup" in measured:
        return f"{measured['milliseconds']:.2f} ms a text {how}, {measured['speedup']:.1f} times as fast as the source"
    tokens = min(_TIMED_TOKENS, tokenizer.model_max_length)
    batch = dict.fromkeys(tokenizer.model_input_names, np.ones((16, tokens), int))
    (seconds,) = seconds_per_example([(Served(folder), [batch])])
    return f"{1000 * seconds:.2f} ms for a text of {tokens} tokens, {how}"
