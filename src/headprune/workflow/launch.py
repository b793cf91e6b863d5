"""Runs a rule's script, whose `main` asks for files and settings by parameter name, and records what it made."""

import errno
import gc
import json
import logging
import os
import resource
import runpy
import sys
import time
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from headprune.artifacts.files import swept, write_text
from headprune.artifacts.fingerprints import canonical_json, fingerprint
from headprune.errors import InputError
from headprune.progress import BRIEF
from headprune.workflow.job_server import hand_over
from headprune.workflow.locks import announce
from headprune.workflow.provenance import JobRecord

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


def run_job(script: str, runtime: str, arguments: str, settings: str) -> None:
    """The last three come from `as_argument`, so a job cannot read a setting that its rule does not pass.

    A file that the rule leaves out takes the parameter's default.
    """
    started = time.monotonic()
    given = from_argument(runtime) | from_argument(arguments) | from_argument(settings)
    record = JobRecord(Path(given["state"]), given["all_outputs"])
    record.forget()
    # Collecting garbage while torch and Transformers load would cost a third of the start-up.
    gc.disable()
    main = runpy.run_path(script)["main"]
    gc.freeze()
    gc.enable()
    _start_logging()
    hints = {name: hint for name, hint in get_type_hints(main).items() if name in given}
    with swept(given["all_outputs"]):
        main(**{name: TypeAdapter(hint).validate_python(given[name]) for name, hint in hints.items()})
    record.write(settings, given["all_inputs"])
    _write_benchmark(Path(given["state"]).parent, Path(os.environ["HEADPRUNE_LOG"]), started)


def _start_logging() -> None:
    """The job's log file gets both streams, and the terminal only standard error."""
    details = logging.StreamHandler(sys.stdout if BRIEF in os.environ else sys.stderr)
    details.addFilter(lambda record: record.levelno < logging.WARNING)
    warnings = logging.StreamHandler()
    warnings.setLevel(logging.WARNING)
    logging.basicConfig(format="%(message)s", handlers=[details, warnings])
    logging.getLogger("headprune").setLevel(logging.INFO)


def _write_benchmark(results: Path, log: Path, started: float) -> None:
    """Under the log's name. Snakemake's own would measure the process that waits for the job server."""
    path = results / "benchmarks" / log.relative_to(results / "logs").with_suffix(".tsv")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    figures = time.monotonic() - started, megabytes, usage.ru_utime + usage.ru_stime
    write_text(path, "s\tmax_rss\tcpu_time\n" + "\t".join(f"{each:.2f}" for each in figures) + "\n")


def quieten_libraries() -> None:
    """They read these when they are imported."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if os.environ.get(BRIEF) == "piped":
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def launch(arguments: list[str]) -> int:
    """Runs a job in this process, explains a fault that the user can mend, and returns the exit status."""
    quieten_libraries()
    note = None
    try:
        note = announce(is_local=True)
        run_job(*arguments)
    except InputError as error:
        message = str(error)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        message = f"cannot write ({error}). Free some disk space and run again; finished work is kept."
    else:
        return 0
    finally:
        # A fork ends without the interpreter's exit handlers.
        if note:
            note.unlink(missing_ok=True)
    print(f"headprune: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    status = hand_over(sys.argv[1:])
    sys.exit(launch(sys.argv[1:]) if status is None else status)
