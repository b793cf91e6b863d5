"""Filling prompts, and the special tokens around them."""

import re
from typing import Any

from jinja2 import TemplateError

from headprune.config.blocks import Encoding
from headprune.errors import InputError


def filled(prompt: str, **texts: str) -> str:
    """In one pass, and only these names, so that braces in a prompt or in the data stay text."""
    return re.sub(r"\{(\w+)\}", lambda found: texts.get(found[1], found[0]), prompt)


def special_frame(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The tokens that the tokenizer puts before and after a text."""
    framed, bare = tokenizer("a")["input_ids"], tokenizer("a", add_special_tokens=False)["input_ids"]
    start = next(place for place in range(len(framed)) if framed[place : place + len(bare)] == bare)
    return framed[:start], framed[start + len(bare) :]


def uses_chat(tokenizer: Any, encoding: Encoding) -> bool:
    """Whether prompts go into the tokenizer's chat template."""
    if encoding.chat_template and not tokenizer.chat_template:
        raise InputError(
            "generation.chat_template is true, but the model's tokenizer has no template. Set it to false."
        )
    return bool(tokenizer.chat_template) and encoding.chat_template is not False


def prompt_tokens(tokenizer: Any, prompt: str, encoding: Encoding) -> list[int]:
    """What a decoder reads before it answers."""
    if not uses_chat(tokenizer, encoding):
        return special_frame(tokenizer)[0] + tokenizer(prompt, add_special_tokens=False, verbose=False)["input_ids"]
    turns = [("system", encoding.system_prompt), ("user", prompt)]
    messages = [{"role": role, "content": content} for role, content in turns if content is not None]
    try:
        # Qwen3 and its like would otherwise spend the answer's few tokens on starting to think.
        chat = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
    except TemplateError as error:
        cure = (
            "Move generation.system_prompt into generation.prompts" if encoding.system_prompt else "Check the template"
        )
        raise InputError(
            f"The model's chat template refuses the prompt ({error}). {cure}, or set generation.chat_template: false."
        ) from error
    return tokenizer(chat, add_special_tokens=False, verbose=False)["input_ids"]
