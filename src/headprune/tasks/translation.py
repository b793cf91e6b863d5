"""Translation with an encoder-decoder."""

from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.errors import InputError
from headprune.tasks.encoded import Encoded, Task
from headprune.tasks.prompts import filled


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    set_languages(tokenizer, encoding)
    prompts = [filled(encoding.prompt or "{text}", text=example.texts[0]) for example in examples]
    references = [example.labels[0] for example in examples]
    batch = tokenizer(prompts, text_target=references, truncation=True, max_length=max_length)
    return [
        Encoded(
            pieces,
            [0] * len(pieces),
            list(range(len(targets))),
            [reference],
            int(max(len(pieces), len(targets)) == max_length),
            targets=targets,
        )
        for pieces, targets, reference in zip(batch["input_ids"], batch["labels"], references, strict=True)
    ]


def own_prompt(config: Any, encoding: Encoding) -> str | None:
    """T5 names the prefixes that it was trained with in its config."""
    tasks = getattr(config, "task_specific_params", None) or {}
    prefix = tasks.get(f"translation_{encoding.source_language}_to_{encoding.language}", {}).get("prefix")
    if not prefix and (known := [name for name in tasks if name.startswith("translation_")]):
        raise InputError(
            f"The model has a prefix for {', '.join(known)}, but none from '{encoding.source_language}' to "
            f"'{encoding.language}'. Set generation.prompts.{encoding.language}."
        )
    return prefix and prefix + "{text}"


def set_languages(tokenizer: Any, encoding: Encoding) -> None:
    """mBART marks both languages with codes such as de_DE."""
    codes = list(getattr(tokenizer, "lang_code_to_id", []))
    for side, language in (("src_lang", encoding.source_language), ("tgt_lang", encoding.language)) if codes else ():
        fitting = [code for code in codes if language in (code, code.partition("_")[0])]
        if len(fitting) != 1:
            raise InputError(f"The model has no single code for '{language}'. Use one of: {', '.join(codes)}.")
        setattr(tokenizer, side, fitting[0])


TRANSLATION = Task("AutoModelForSeq2SeqLM", encode, per_token=False, default_samples=512, kind="encoder-decoder")
