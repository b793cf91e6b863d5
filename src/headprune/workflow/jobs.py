"""Runs a rule's script: its `main` asks for files and settings by parameter name."""

import gc
import json
import logging
import os
import sys
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from headprune.errors import InputError
from headprune.runtime.progress import BRIEF


def run_job(main: Callable[..., None]) -> None:
    """The command's arguments are JSON objects, so a job cannot read a setting that its rule does not pass.

    A file that the rule leaves out takes the parameter's default.
    """
    # The imports are done, and what they made is never garbage.
    gc.freeze()
    gc.enable()
    given: dict[str, Any] = {}
    for argument in sys.argv[1:]:
        given |= json.loads(argument)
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
