"""Hands a study over to Snakemake, with the defaults of `headprune run`."""

import os
import re
import shlex
import sys
from pathlib import Path

from headprune.errors import InputError
from headprune.progress import BRIEF
from headprune.workflow.locks import forget_owners, is_locked, release_if_orphaned

_PACKAGE = Path(__file__).parents[1]
# With these, Snakemake's own output is what the user asked for.
_ASKS_SNAKEMAKE = re.compile(
    r"-[a-zA-Z]*[nphSDl][a-zA-Z]*|--(dry-?run|printshellcmds|help|dag|d3dag|rulegraph|filegraph|lint|list.*"
    r"|.*summary|report|unlock|touch|delete-.*|cleanup-.*|debug.*|conda-create-envs-only|logger)"
)


def run_study(file: Path, options: list[str]) -> None:
    """Snakemake takes this process's place, so it gets the user's signals."""
    os.execv(sys.executable, snakemake_command(file, options))


def snakemake_command(file: Path, options: list[str]) -> list[str]:
    """The command that runs the study. Also prepares this process's environment for it, and frees an orphaned lock."""
    if not file.is_file():
        raise InputError(f"{file} does not exist. `headprune init {file}` writes a config to start from.")
    # A wheel carries the workflow inside the package; a checkout has it at the top.
    home = next(folder for folder in (_PACKAGE / "bundled", _PACKAGE.parents[1]) if (folder / "Snakefile").exists())
    if not any(word == "--verbose" or _ASKS_SNAKEMAKE.fullmatch(word.partition("=")[0]) for word in options):
        os.environ[BRIEF] = "terminal" if sys.stderr.isatty() else "piped"
    _mind_the_lock(file, options)
    options = with_defaults([word for word in options if word != "--verbose"], home)
    # The config goes last: its flag would swallow a target that followed it.
    return [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(home / "Snakefile"),
        *options,
        "--configfile",
        str(file),
    ]


def with_defaults(options: list[str], home: Path) -> list[str]:
    """A local run uses all cores and one GPU unless told otherwise. `--profile slurm` finds the bundled profile."""
    options = [*options, "--rerun-incomplete"]
    flags = {option.partition("=")[0] if option.startswith("--") else option[:2] for option in options}
    for index, option in enumerate(options[:-1]):
        bundled = home / "profiles" / options[index + 1]
        if option == "--profile" and not Path(options[index + 1]).exists() and bundled.is_dir():
            options[index + 1] = str(bundled)
    if flags & {"--profile", "--executor", "-e"} or "SNAKEMAKE_PROFILE" in os.environ:
        return options
    if not flags & {"--cores", "-c", "--jobs", "-j"}:
        options += ["--cores", "all"]
    return options if flags & {"--resources", "--res"} else [*options, "--resources", "gpu=1"]


def _mind_the_lock(file: Path, options: list[str]) -> None:
    if "--unlock" in options:
        forget_owners()
    elif is_locked() and release_if_orphaned():
        print("The last run was killed. Its lock is released, and its work continues.", file=sys.stderr)
    elif is_locked():
        print(
            "Another run has locked this folder. If it and its cluster jobs have all ended, type: "
            f"headprune run {shlex.quote(str(file))} --unlock",
            file=sys.stderr,
        )
