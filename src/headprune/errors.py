"""The exceptions that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A config, data file, model or mask cannot be used. The message names the place and the cure."""


class NotFoundError(InputError):
    """The config names no data that exists. For a split that is optional, that is no fault."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists them."""
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."
