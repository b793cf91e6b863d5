"""Writes constraints.txt from the running environment, and the rules' conda file from that."""

import tomllib
from importlib.metadata import PackageNotFoundError, distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HERE = Path(__file__).parent
_NOT_PINNED = {"headprune", "pip"}
_CONDA = """\
# The rules' environment under `--sdm conda`; jobs borrow headprune from the caller. `make lock` writes this file.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
"""


def installed_pins() -> dict[str, str]:
    """Without a local label such as +cpu, so that any build of that version will do."""
    pins = {str(canonicalize_name(each.name)): each.version.partition("+")[0] for each in distributions()}
    return {name: pins[name] for name in sorted(pins.keys() - _NOT_PINNED)}


def job_dependencies() -> set[str]:
    """All that headprune needs to run, but for Snakemake, which stays outside the jobs."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pending = [each for each in map(Requirement, project["dependencies"]) if each.name != "snakemake"]
    seen: set[tuple[str, str]] = set()
    while pending:
        needed = pending.pop()
        for extra in ("", *needed.extras):
            if (key := (str(canonicalize_name(needed.name)), extra)) in seen:
                continue
            seen.add(key)
            try:
                further = map(Requirement, requires(needed.name) or [])
            except PackageNotFoundError:
                continue
            pending += [each for each in further if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def conda_file(pins: dict[str, str]) -> str:
    needed = job_dependencies()
    return _CONDA + "".join(f"      - {name}=={version}\n" for name, version in pins.items() if name in needed)


if __name__ == "__main__":
    found = installed_pins()
    lines = ["# Every version that `make install` uses. `make lock` writes this file.", *map("==".join, found.items())]
    (HERE / "constraints.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (HERE / "headprune.yaml").write_text(conda_file(found), encoding="utf-8")
