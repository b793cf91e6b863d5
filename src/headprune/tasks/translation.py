"""Translation with an encoder-decoder."""

import re
from typing import Any

from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.data.translations import read_translations
from headprune.errors import InputError
from headprune.tasks.encoded import Encoded
from headprune.tasks.prompts import filled
from headprune.tasks.task import Task


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    """The prompt is the encoder's input, and the reference's tokens are the decoder's targets."""
    prompts = [filled(encoding.prompt or "{text}", text=example.texts[0]) for example in examples]
    references = [example.labels[0] for example in examples]
    batch = tokenizer(prompts, text_target=references, truncation=True, max_length=max_length)
    forced, after_end = target_frame(tokenizer)
    return [
        Encoded(
            tokens,
            [0] * len(tokens),
            list(range(forced, len(targets) - after_end)),
            [reference],
            int(max(len(tokens), len(targets)) == max_length),
            targets=targets,
        )
        for tokens, targets, reference in zip(batch["input_ids"], batch["labels"], references, strict=True)
    ]


def target_frame(tokenizer: Any) -> tuple[int, int]:
    """How many target tokens come before the text, and after its end. These, such as a language's code, are given."""
    framed = tokenizer(text_target="a")["input_ids"]
    first_word = tokenizer(text_target="a", add_special_tokens=False)["input_ids"][0]
    after_end = framed[::-1].index(tokenizer.eos_token_id) if tokenizer.eos_token_id in framed else 0
    return framed.index(first_word), after_end


def prepare(encoding: Encoding, config: Any, tokenizer: Any) -> Encoding:
    """Tells the tokenizer both languages, and takes the model's own prompt where the study gives none."""
    _set_languages(tokenizer, encoding)
    return encoding.model_copy(update={"prompt": encoding.prompt or _own_prompt(config, encoding)})


def _own_prompt(config: Any, encoding: Encoding) -> str | None:
    """T5 names the prefixes that it was trained with in its config."""
    tasks = getattr(config, "task_specific_params", None) or {}
    prefix = tasks.get(f"translation_{encoding.source_language}_to_{encoding.language}", {}).get("prefix")
    if not prefix and (known := [name for name in tasks if name.startswith("translation_")]):
        raise InputError(
            f"The model has a prefix for {', '.join(known)}, but none from '{encoding.source_language}' to "
            f"'{encoding.language}'. Set generation.prompts.{encoding.language}."
        )
    return prefix and prefix + "{text}"


def _set_languages(tokenizer: Any, encoding: Encoding) -> None:
    """Multilingual translators mark both languages: M2M100 as in de, mBART as in de_DE and NLLB as in deu_Latn."""
    codes = list(getattr(tokenizer, "lang_code_to_id", []))
    if not codes and hasattr(tokenizer, "src_lang"):
        codes = [token for token in tokenizer.all_special_tokens if re.fullmatch(r"[a-z]{2,3}_[A-Za-z]+", token)]
    for side, language in (("src_lang", encoding.source_language), ("tgt_lang", encoding.language)) if codes else ():
        fitting = [code for code in codes if language in (code, code.partition("_")[0])]
        if len(fitting) != 1:
            raise InputError(f"The model has no single code for '{language}'. Use one of: {', '.join(codes)}.")
        setattr(tokenizer, side, fitting[0])


TRANSLATION = Task(
    name="translation",
    kind="encoder-decoder",
    auto_class="AutoModelForSeq2SeqLM",
    metrics=("bleu", "chrf"),
    keys=("compute.device_map", "data.aligned", "roles", "l0"),
    read=read_translations,
    encode=encode,
    fits=lambda texts, labels: (texts, labels) == (1, 1),
    shape="one text with its translation",
    prompt_fields=("{text}",),
    answer_tokens=lambda item: 2 * len(item.tokens) + 10,
    prepare=prepare,
    translates=True,
)
