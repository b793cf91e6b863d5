"""The `headprune` command."""

import argparse
import os
import sys
from importlib.metadata import version
from pathlib import Path

from headprune.errors import InputError
from headprune.study.loading import load_study

_PACKAGE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="headprune", description="Switch off the attention heads that hurt a language."
    )
    parser.add_argument("--version", action="version", version=version("headprune"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="write a commented config").add_argument(
        "file", type=Path, nargs="?", default="config.yaml"
    )
    commands.add_parser("check", help="read the model and the data, and estimate the time").add_argument(
        "file", type=Path
    )
    run_parser = commands.add_parser("run", help="run the workflow in the current folder")
    run_parser.add_argument("file", type=Path)
    run_parser.add_argument("options", nargs=argparse.REMAINDER, help="Snakemake's targets and options")
    given = parser.parse_args()
    try:
        if given.command == "init":
            _init(given.file)
        elif given.command == "check":
            _check(given.file)
        else:
            _run(given.file, given.options)
    except InputError as error:
        sys.exit(f"headprune: {error}")


def _init(file: Path) -> None:
    try:
        with file.open("x", encoding="utf-8") as handle:
            handle.write((_PACKAGE / "study" / "starter.yaml").read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give another name: headprune init FILE") from None
    print(f"Wrote {file}. Edit it, then: headprune check {file}")


def _check(file: Path) -> None:
    from headprune.workflow.plan import Plan

    plan = Plan(load_study([file]), [file])
    # Only now, so that a config error does not wait for torch.
    from headprune.workflow.checking import check_study

    if problems := check_study(plan):
        raise InputError("\n".join(problems))


def _run(file: Path, options: list[str]) -> None:
    if not file.is_file():
        raise InputError(f"{file} does not exist. `headprune init {file}` writes a config to start from.")
    # A wheel carries the workflow inside the package; a checkout has it at the top.
    home = next(folder for folder in (_PACKAGE / "bundled", _PACKAGE.parents[1]) if (folder / "Snakefile").exists())
    options = with_defaults(options, home)
    # The config goes last: its flag would swallow a target that followed it.
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(home / "Snakefile"),
        *options,
        "--configfile",
        str(file),
    ]
    os.execv(sys.executable, command)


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
