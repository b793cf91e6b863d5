"""Runs a rule's script: its `main` asks for files and settings by parameter name."""

import gc
import json
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from headprune.artifacts.files import write_text
from headprune.artifacts.fingerprints import canonical_json, fingerprint
from headprune.errors import InputError
from headprune.runtime.progress import BRIEF

# Linux allows 128 KB for one argument, and a job's whole command is one.
_LONGEST_ARGUMENT = 16_000


def as_argument(values: dict[str, Any]) -> str:
    """JSON for a job's command line. A long one goes to a file that is named after its content, as `@PATH`."""
    text = canonical_json(values)
    if len(text) <= _LONGEST_ARGUMENT:
        return text
    path = Path(".snakemake/headprune/arguments", f"{fingerprint(text)}.json")
    if not path.exists():
        write_text(path, text)
    return f"@{path}"


def from_argument(argument: str) -> dict[str, Any]:
    """The values behind the result of `as_argument`."""
    return json.loads(Path(argument[1:]).read_bytes() if argument.startswith("@") else argument)


def run_job(main: Callable[..., None]) -> None:
    """The command's arguments are JSON objects, so a job cannot read a setting that its rule does not pass.

    A file that the rule leaves out takes the parameter's default.
    """
    # The imports are done, and what they made is never garbage.
    gc.freeze()
    gc.enable()
    given: dict[str, Any] = {}
    for argument in sys.argv[1:]:
        given |= from_argument(argument)
    # The job's log file gets both streams, and the terminal only standard error.
    details, warnings = (
        logging.StreamHandler(sys.stdout if BRIEF in os.environ else sys.stderr),
        logging.StreamHandler(),
    )
    details.addFilter(lambda record: record.levelno < logging.WARNING)
    warnings.setLevel(logging.WARNING)
    logging.basicConfig(format="%(message)s", handlers=[details, warnings])
    logging.getLogger("headprune").setLevel(logging.INFO)
    hints = {name: hint for name, hint in get_type_hints(main).items() if name in given}
    try:
        main(**{name: TypeAdapter(hint).validate_python(given[name]) for name, hint in hints.items()})
    except InputError as error:
        sys.exit(f"headprune: {error}")
