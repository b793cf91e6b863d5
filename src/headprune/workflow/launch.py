"""Starts a rule's script, unless its outputs can be put back, and records what they were made from."""

import errno
import gc
import os
import runpy
import sys
from pathlib import Path

from headprune.artifacts.files import swept
from headprune.artifacts.fingerprints import file_fingerprint
from headprune.runtime.progress import BRIEF
from headprune.workflow.jobs import from_argument
from headprune.workflow.locks import announce
from headprune.workflow.provenance import JobRecord


def main(script: str, runtime_text: str, arguments_text: str, settings: str) -> None:
    runtime, arguments = from_argument(runtime_text), from_argument(arguments_text)
    record, inputs = JobRecord(Path(runtime["state"]), arguments["all_outputs"]), arguments["all_inputs"]
    command = [file_fingerprint(Path(script)), arguments, settings, runtime["twins"]]
    if not runtime["is_forced"] and record.restore(command, inputs):
        print(
            "Nothing that this job reads has changed, so its results stand.",
            file=sys.stdout if BRIEF in os.environ else sys.stderr,
        )
        return
    announce(is_local=True)
    record.forget()
    with swept(arguments["all_outputs"]):
        runpy.run_path(script, run_name="__main__")
    record.write(settings, command, inputs)


if __name__ == "__main__":
    # Collecting garbage while torch and Transformers load would cost a third of the start-up.
    gc.disable()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if os.environ.get(BRIEF) == "piped":
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    del sys.argv[0]
    try:
        main(*sys.argv)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(f"headprune: cannot write ({error}). Free some disk space and run again; finished work is kept.")
