"""A tokenizer with only some of another's tokens."""

import json
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from headprune.errors import InputError


def cut_tokenizer(tokenizer: Any, kept: Sequence[int], input_names: list[str]) -> PreTrainedTokenizerFast:
    """Token `kept[i]` becomes token i. Text that needs another is split further, or becomes the unknown token."""
    new_id = {old: new for new, old in enumerate(kept)}
    record = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    model = record["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [entry for old, entry in enumerate(model["vocab"]) if old in new_id]
        model["unk_id"] = new_id.get(model["unk_id"])
    elif model["type"] in ("WordPiece", "BPE", "WordLevel"):
        vocabulary = model["vocab"] = {token: new_id[old] for token, old in model["vocab"].items() if old in new_id}
        if "merges" in model:
            prefix = model.get("continuing_subword_prefix") or ""
            model["merges"] = [
                [left, right]
                for left, right in model["merges"]
                if {left, right, left + right.removeprefix(prefix)} <= vocabulary.keys()
            ]
    else:
        raise InputError(f"headprune cannot cut a {model['type']} tokenizer down. Set compact.vocabulary: all.")
    for token in record["added_tokens"]:
        token["id"] = new_id[token["id"]]
    _renumber(record["post_processor"] or {}, new_id)
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(record)),
        model_input_names=input_names,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )


def _renumber(processor: dict[str, Any], new_id: dict[int, int]) -> None:
    """A post-processor holds the ids of the special tokens that it adds."""
    for special in processor.get("special_tokens", {}).values():
        special["ids"] = [new_id[old] for old in special["ids"]]
    for name in {"cls", "sep"} & processor.keys():
        processor[name][1] = new_id[processor[name][1]]
    for inner in processor.get("processors", []):
        _renumber(inner, new_id)
