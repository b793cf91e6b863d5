"""Pins every dependency in constraints.txt, and derives the rules' conda file from those pins."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
_LOCK_TITLE = "# Every version that `make install` uses. `make lock` writes this file.\n"
_CONDA_TITLE = """\
# The rules' environment under `--sdm conda`; jobs borrow headprune from the caller. `make lock` writes this file.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
"""


def resolved(*arguments: str) -> list[str]:
    """What pip would install. A local label such as +cpu is left out, so that any build of a version will do."""
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-"]
    report = json.loads(subprocess.run([*command, *arguments], check=True, stdout=subprocess.PIPE).stdout)
    packages = [entry["metadata"] for entry in report["install"]]
    return sorted((f"{each['name']}=={each['version'].partition('+')[0]}" for each in packages), key=str.lower)


def with_mac_torch(pins: list[str], dependencies: list[str]) -> list[str]:
    """The pins, where torch's leaves a Mac the range that pyproject.toml gives it."""
    (for_mac,) = [needed for needed in dependencies if needed.startswith("torch") and "== 'darwin'" in needed]
    (at,) = [index for index, pin in enumerate(pins) if pin.startswith("torch==")]
    return [*pins[:at], f"{pins[at]}; sys_platform != 'darwin'", for_mac, *pins[at + 1 :]]


def main() -> None:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [needed for listed in project["optional-dependencies"].values() for needed in listed]
    lock = HERE / "constraints.txt"
    pins = with_mac_torch(resolved(*project["dependencies"], *extras), project["dependencies"])
    lock.write_text(_LOCK_TITLE + "".join(f"{pin}\n" for pin in pins), encoding="utf-8")
    # Snakemake stays outside the jobs.
    for_jobs = [needed for needed in project["dependencies"] if not needed.startswith("snakemake")]
    lines = (f"      - {pin}\n" for pin in with_mac_torch(resolved("--constraint", str(lock), *for_jobs), for_jobs))
    (HERE / "headprune.yaml").write_text(_CONDA_TITLE + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
