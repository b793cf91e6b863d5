"""What each result was made from, kept beside the results. Snakemake keeps that only in `.snakemake/`.

A job whose record does not match is run again. One whose record does, but which Snakemake starts all the same, as
after a copy that changed the files' dates, gets its outputs back without any work.
"""

import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from headprune.artifacts.files import atomic, read_json, remove, write_json
from headprune.artifacts.fingerprints import file_fingerprint, fingerprint
from headprune.errors import InputError
from headprune.workflow.watching import MEMORY, watch

FORMAT_VERSION = 1


class JobRecord:
    def __init__(self, state: Path, outputs: list[str]) -> None:
        self._outputs, self._folder = outputs, state / "jobs" / fingerprint(outputs[0])
        self._record: dict[str, Any] = {}
        with suppress(InputError):
            self._record = read_json(self._folder / "record.json", FORMAT_VERSION)

    def __bool__(self) -> bool:
        return bool(self._record)

    def matches(self, settings: str) -> bool:
        """Whether the outputs come from these settings, and from the input files as they are now."""
        inputs = self._record.get("inputs", {})
        is_unchanged = (_content(path) == content for path, content in inputs.items() if Path(path).exists())
        return self._record.get("settings") == settings and all(is_unchanged)

    def restore(self, command: list[Any], inputs: list[str]) -> bool:
        """Puts the outputs back, if the same code has made them from the same command and input files."""
        copies = [self._folder / str(place) for place in range(len(self._outputs))]
        if self._record.get("run") != _run_key(command, inputs) or not all(map(Path.is_file, copies)):
            return False
        if list(map(file_fingerprint, copies)) != self._record["outputs"]:
            return False
        for copy, output in zip(copies, self._outputs, strict=True):
            with atomic(output) as scratch:
                shutil.copyfile(copy, scratch)
        return True

    def forget(self) -> None:
        """Before a run, so that a kill cannot leave new outputs under the old record."""
        remove(self._folder)

    def write(self, settings: str, command: list[Any], inputs: list[str]) -> None:
        """After a run. Folders are too large to copy, and their jobs resume from state of their own."""
        files = [Path(output) for output in self._outputs if Path(output).is_file()]
        record = {"settings": settings, "inputs": {path: _content(path) for path in inputs}, "made": self._outputs}
        record |= {"run": _run_key(command, inputs), "outputs": list(map(file_fingerprint, files))}
        self._folder.mkdir(parents=True, exist_ok=True)
        for place, file in enumerate(files):
            shutil.copyfile(file, self._folder / str(place))
        write_json(self._folder / "record.json", record, FORMAT_VERSION)


def _run_key(command: list[Any], inputs: list[str]) -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.*"))
    code = [file_fingerprint(file) for file in sources if file.suffix in (".py", ".html", ".svg")]
    return fingerprint(code, command, list(map(_content, inputs)))


@cache
def _content(name: str) -> str:
    path = Path(name)
    files = [file for file in sorted(path.rglob("*")) if file.is_file() and file.name != ".snakemake_timestamp"]
    return watch(files if path.is_dir() else [path], MEMORY)
