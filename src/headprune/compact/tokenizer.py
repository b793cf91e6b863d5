"""The served tokenizer: it treats text as the study did, and keeps only the tokens that a language needs."""

import copy
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fontTools.unicodedata import script
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from headprune.errors import InputError
from headprune.tasks.tagging import word_gap

# Digits, signs and combining marks belong to every script.
_SHARED = {"Zyyy", "Zinh", "Zzzz"}
_LATIN = "Latn"
_SHARE_OF_A_SCRIPT = 0.05
_SHORT_LATIN = 3
# Texts this many or more show which of a script's tokens are the language's, and then only so many tokens stay.
_TEXTS_TO_JUDGE_BY, _MOST_TOKENS = 2000, 78_000
# Their thousands of characters would outweigh a small language's own tokens.
_LARGE_SCRIPTS = {"Hani", "Hang"}


def served_tokenizer(
    tokenizer: Any, max_length: int, per_token: bool, inputs: list[str], kept: Sequence[int] | None = None
) -> Any:
    """A copy that composes Unicode, spaces a tagger's words, and gives just `inputs`. `kept` cuts its vocabulary."""
    limits = {"model_max_length": max_length, "model_input_names": inputs}
    if not tokenizer.is_fast:
        own = copy.deepcopy(tokenizer)
        vars(own).update(limits)
        own.init_kwargs.update(limits)
        return own
    record = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    if kept is not None:
        cut_vocabulary(record, kept)
    steps: list[dict[str, Any]] = [{"type": "NFC"}]
    splitter = record["pre_tokenizer"] or {}
    if per_token and word_gap(tokenizer) and splitter.get("type") == "ByteLevel":
        splitter["add_prefix_space"] = True
    elif per_token and word_gap(tokenizer):
        steps += [{"type": "Strip", "strip_left": True, "strip_right": False}, {"type": "Prepend", "prepend": " "}]
    record["normalizer"] = {"type": "Sequence", "normalizers": [*steps, *filter(None, [record["normalizer"]])]}
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(record)),
        truncation_side=tokenizer.truncation_side,
        add_prefix_space=splitter.get("add_prefix_space", False),
        **limits,
        **tokenizer.special_tokens_map,
    )


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Writes files that Transformers 4 and 5 load, and with which the `tokenizers` library alone cuts and pads."""
    if not tokenizer.is_fast:
        tokenizer.save_pretrained(folder)
        return
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.enable_truncation(tokenizer.model_max_length, direction=tokenizer.truncation_side)
    backend.enable_padding(pad_id=tokenizer.pad_token_id or 0, pad_token=tokenizer.pad_token or "")
    backend.save(str(folder / "tokenizer.json"), pretty=False)
    keys = ("model_max_length", "model_input_names", "truncation_side", "add_prefix_space")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False}
    config |= {key: getattr(tokenizer, key) for key in keys} | tokenizer.special_tokens_map
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")


def needed_tokens(tokenizer: Any, texts: Sequence[str], first: int = 0) -> list[int]:
    """The ids, in order, of the special tokens, those in `texts`, and those that are written in their scripts.

    Foreign names turn up in any language, so single letters and short ASCII tokens stay too, as do the `first` ids.
    """
    if not tokenizer.is_fast:
        raise InputError("This tokenizer has no tokenizer.json to cut down. Set compact.vocabulary: all.")
    backend, letters = tokenizer.backend_tokenizer, set("".join(texts).casefold())
    counts = Counter(code for text in texts for code in map(script, text) if code not in _SHARED)
    scripts = {code for code, count in counts.items() if count >= _SHARE_OF_A_SCRIPT * counts.total()}
    ids = sorted(backend.get_vocab().values())

    def is_needed(text: str) -> bool:
        text = text.strip().removeprefix("##")
        if len(text) == 1 and script(text) not in _LARGE_SCRIPTS:
            return True
        if text.isascii():
            return _LATIN in scripts or len(text) <= _SHORT_LATIN or not any(map(str.isalpha, text))
        # Latin serves so many languages that a longer token must also keep to this one's alphabet.
        foreign = any(script(each) == _LATIN and not each.isascii() and each not in letters for each in text.casefold())
        return set(map(script, text)) <= scripts | _SHARED and not foreign

    spelt = backend.decode_batch([[each] for each in ids], skip_special_tokens=False)
    kept = {each for each, text in zip(ids, spelt, strict=True) if is_needed(text)}
    seen = {each for row in tokenizer(list(texts), verbose=False)["input_ids"] for each in row}
    if len(texts) >= _TEXTS_TO_JUDGE_BY:
        kept = _likeliest({each: spelt[place] for place, each in enumerate(ids) if each in kept}, texts, seen)
    kept |= seen
    kept.update(tokenizer.added_tokens_decoder, tokenizer.all_special_ids, range(first))
    return sorted(_with_their_parts(kept, json.loads(backend.to_str())["model"]))


def _likeliest(tokens: dict[int, str], texts: Sequence[str], seen: set[int]) -> set[int]:
    """Single letters first, then tokens whose three-letter runs occur in `texts`. A lower id is a commoner token."""
    joined = " ".join(texts).casefold()
    runs = {joined[start : start + 3] for start in range(len(joined))}

    def rank(token: int) -> tuple[bool, int, int]:
        text = tokens[token].strip().removeprefix("##").casefold()
        return len(text) > 1, sum(text[start : start + 3] not in runs for start in range(len(text) - 2)), token

    return set(sorted(tokens.keys() - seen, key=rank)[: max(_MOST_TOKENS - len(seen), _MOST_TOKENS // 4)])


def _with_their_parts(kept: set[int], model: dict[str, Any]) -> set[int]:
    """BPE reaches a token only through the tokens that merge into it."""
    prefix = model.get("continuing_subword_prefix") or ""
    for left, right in reversed(model.get("merges", [])):
        if model["vocab"][left + right.removeprefix(prefix)] in kept:
            kept |= {model["vocab"][left], model["vocab"][right]}
    return kept


def cut_vocabulary(record: dict[str, Any], kept: Sequence[int]) -> None:
    """Changes the content of a tokenizer.json in place, so that token `kept[i]` becomes token i.

    Text that needs another token is split further, or becomes the unknown one.
    """
    new_id = {old: new for new, old in enumerate(kept)}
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


def _renumber(processor: dict[str, Any], new_id: dict[int, int]) -> None:
    """A post-processor holds the ids of the special tokens that it adds."""
    for special in processor.get("special_tokens", {}).values():
        special["ids"] = [new_id[old] for old in special["ids"]]
    for name in {"cls", "sep"} & processor.keys():
        processor[name][1] = new_id[processor[name][1]]
    for inner in processor.get("processors", []):
        _renumber(inner, new_id)
