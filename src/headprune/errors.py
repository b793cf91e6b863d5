"""The exceptions that users are meant to read."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# The Python API's own names for the config's keys that messages advise.
_ARGUMENT_NAMES = {
    r"data\.format\.columns\.(\w+)": r"columns['\1']",
    r"data\.format\.columns": "columns",
    r"data\.format\.(\w+)": r"file_format['\1']",
    r"data\.(label_map|dev|test)\b(?!\.\w)": r"\1",
    r"(?:shapley|selection|compact)\.(?!json|parquet|tsv)(?=[a-z])": "",
    r"the top-level config key `labels`": "model.config.id2label",
    r"If there is only one labelled file.*": "",
}


class InputError(ValueError):
    """A config, data file, model or mask cannot be used. The message names the place and the cure."""


class NotFoundError(InputError):
    """The config names no data that exists. For a split that is optional, that is no fault."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists them."""
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def in_api_words(message: str) -> str:
    """The message with the Python API's arguments in place of the config's keys."""
    for key, argument in _ARGUMENT_NAMES.items():
        message = re.sub(rf"(?<![\w/-]){key}", argument, message)
    return message.rstrip()


def names_arguments(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes a method's errors advise its own arguments, and not the config's keys."""

    @wraps(method)
    def reworded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return method(*args, **kwargs)
        except InputError as error:
            error.args = (in_api_words(str(error)),)
            raise

    return reworded
