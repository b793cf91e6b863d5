"""Which tokens a language needs."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from fontTools.unicodedata import script

from headprune.errors import InputError

# Digits, signs and combining marks belong to every script.
_SHARED = {"Zyyy", "Zinh", "Zzzz"}
_LATIN = "Latn"
_SHARE_OF_A_SCRIPT = 0.05
_SHORT_LATIN = 3


def needed_tokens(tokenizer: Any, texts: Sequence[str]) -> list[int]:
    """The ids, in order, of the special tokens, those in `texts`, and those that are written in their scripts.

    Names in Latin letters turn up in any language, so short ASCII tokens stay too.
    """
    if not tokenizer.is_fast:
        raise InputError("This tokenizer has no tokenizer.json to cut down. Set compact.vocabulary: all.")
    backend, letters = tokenizer.backend_tokenizer, set("".join(texts).casefold())
    counts = Counter(code for text in texts for code in map(script, text) if code not in _SHARED)
    scripts = {code for code, count in counts.items() if count >= _SHARE_OF_A_SCRIPT * counts.total()}
    ids = sorted(backend.get_vocab().values())

    def is_needed(text: str) -> bool:
        text = text.strip().removeprefix("##")
        if text.isascii():
            return _LATIN in scripts or len(text) <= _SHORT_LATIN or not any(map(str.isalpha, text))
        # Latin serves so many languages that a longer token must also keep to this one's alphabet.
        foreign = any(script(each) == _LATIN and not each.isascii() and each not in letters for each in text.casefold())
        return set(map(script, text)) <= scripts | _SHARED and not (foreign and len(text) > 1)

    spelt = backend.decode_batch([[each] for each in ids], skip_special_tokens=False)
    kept = {each for each, text in zip(ids, spelt, strict=True) if is_needed(text)}
    kept.update(each for row in tokenizer(list(texts), verbose=False)["input_ids"] for each in row)
    # RoBERTa counts positions from the padding id, which must therefore stay where it is.
    kept.update(tokenizer.added_tokens_decoder, tokenizer.all_special_ids, range((tokenizer.pad_token_id or 0) + 1))
    return sorted(_with_their_parts(kept, json.loads(backend.to_str())["model"]))


def _with_their_parts(kept: set[int], model: dict[str, Any]) -> set[int]:
    """BPE reaches a token only through the tokens that merge into it."""
    prefix = model.get("continuing_subword_prefix") or ""
    for left, right in reversed(model.get("merges", [])):
        if model["vocab"][left + right.removeprefix(prefix)] in kept:
            kept |= {model["vocab"][left], model["vocab"][right]}
    return kept
