"""Runs a rule's script: its `main` asks for files and settings by parameter name."""

import errno
import gc
import json
import logging
import sys
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from headprune.errors import InputError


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
    logging.basicConfig(format="%(message)s")
    logging.getLogger("headprune").setLevel(logging.INFO)
    hints = {name: hint for name, hint in get_type_hints(main).items() if name in given}
    try:
        main(**{name: TypeAdapter(hint).validate_python(given[name]) for name, hint in hints.items()})
    except InputError as error:
        sys.exit(f"headprune: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(f"headprune: cannot write ({error}). Free some disk space and run again; finished work is kept.")
