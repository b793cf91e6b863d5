"""Runs a rule's script: its `main` asks for files and settings by parameter name."""

import argparse
import errno
import gc
import inspect
import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from headprune.errors import InputError

_FILE_ARGUMENTS: dict[Any, dict[str, Any]] = {
    Path: {"default": argparse.SUPPRESS},
    Path | None: {"nargs": "?"},
    list[Path]: {"nargs": "*", "default": []},
}


def run(main: Callable[..., None]) -> None:
    """Paths come as `--name PATH`, and all else from JSON objects: a job cannot read a setting that its rule hides."""
    # The imports are done, and what they made is never garbage.
    gc.freeze()
    gc.enable()
    hints = get_type_hints(main)
    names = list(inspect.signature(main).parameters)
    parser = argparse.ArgumentParser(description=inspect.getmodule(main).__doc__)
    parser.add_argument("settings", type=json.loads, nargs="+")
    for name in names:
        if hints[name] in _FILE_ARGUMENTS:
            parser.add_argument(f"--{name}", type=Path, **_FILE_ARGUMENTS[hints[name]])
    given = vars(parser.parse_args())
    for settings in given.pop("settings"):
        given = settings | given
    logging.basicConfig(format="%(message)s")
    logging.getLogger("headprune").setLevel(logging.INFO)
    try:
        main(**{name: TypeAdapter(hints[name]).validate_python(given[name]) for name in names})
    except InputError as error:
        sys.exit(f"headprune: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(f"headprune: cannot write ({error}). Free some disk space and run again; finished work is kept.")
