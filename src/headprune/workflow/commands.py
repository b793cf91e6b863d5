"""The shell commands that start rules' scripts.

Snakemake reruns a job when its command changes. So whatever does not change results (the interpreter, the folder of
the scripts, the device) travels in the environment.
"""

import os
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from headprune.artifacts.fingerprints import canonical_json, fingerprint
from headprune.workflow.plan import Plan


def command(script: str, inputs: str = "", outputs: str = "") -> str:
    """`inputs` and `outputs` list the rule's named files, which the script's `main` takes under the same names."""
    files = [
        f"--{name} {{{side}.{name}:q}}"
        for side, names in (("input", inputs), ("output", outputs))
        for name in names.split()
    ]
    python = 'PYTHONPATH="$HEADPRUNE_PATH" "$HEADPRUNE_PYTHON" -P -m headprune.workflow.launch'
    arguments = f'"$HEADPRUNE_SCRIPTS/{script}.py" "$HEADPRUNE_RUNTIME" {{params.settings:q}}'
    return " ".join([python, arguments, *files, "2>&1 | tee {log:q} >&2"])


def prepare_jobs(plan: Plan, workflow: Any) -> None:
    runtime = {"compute": plan.study.compute, "state": f"{plan.results}/state", "twins": plan.twins}
    # A job in a conda environment cannot look these up.
    runtime["versions"] = {name: version(name) for name in ("headprune", "snakemake")}
    os.environ["HEADPRUNE_RUNTIME"] = canonical_json(runtime)
    os.environ["HEADPRUNE_SCRIPTS"] = str(Path(workflow.basedir, "workflow_scripts"))
    os.environ["HEADPRUNE_PYTHON"] = sys.executable
    os.environ["HEADPRUNE_PATH"] = os.environ.get("PYTHONPATH", "")
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        os.environ["HEADPRUNE_PYTHON"] = "python"
        os.environ["HEADPRUNE_PATH"] = str(_folder_with_only_this_package())


def _folder_with_only_this_package() -> Path:
    """A conda environment holds the dependencies, and borrows headprune without the packages installed beside it."""
    package = Path(__file__).parents[1]
    folder = Path(".snakemake/headprune", fingerprint(str(package))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "headprune").symlink_to(package)
    return folder
