"""The shell commands that start rules' scripts, and the arguments that they get.

A job reruns when its `settings` change. Whatever does not decide its results travels apart from them: its files and
what they stand for in `arguments`, and the interpreter, the scripts' folder and the device in the environment.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from snakemake.io import WILDCARD_REGEX
from snakemake.ioutils import flatten

from headprune.artifacts.fingerprints import fingerprint
from headprune.workflow.job_server import start_server
from headprune.workflow.launch import as_argument
from headprune.workflow.plan import Plan

_MB_BESIDE_THE_MODEL = 4000
# These decide no result: the user's files, whose content is a setting, and those that only order jobs or share a pass.
# The latter must not be marked ancient: Snakemake then overlooks a job's own reasons to run whenever they are remade.
_UNWATCHED_INPUTS = ("files", "later", "after")


def command(script: str) -> str:
    """Starts workflow_scripts/SCRIPT.py with the rule's two params."""
    python = 'HEADPRUNE_LOG={log:q} PYTHONPATH="$HEADPRUNE_PATH" "$HEADPRUNE_PYTHON" -P -m headprune.workflow.launch'
    given = '"$HEADPRUNE_RUNTIME" {params.arguments:q} {params.settings:q}'
    return f'{python} "$HEADPRUNE_SCRIPTS/{script}.py" {given} 2>&1 >>{{log:q}} | tee -a {{log:q}} >&2'


def arguments(**values: Any) -> Callable[..., str]:
    """A param that hands a script the rule's named files, its wildcards and `values`, each under its own name.

    A value may be a function of the wildcards. Snakemake reruns nothing for a param that is derived from files.
    """

    def derive(wildcards: Any, input: Any, output: Any) -> str:
        named = {"language" if name == "lang" else name: value for name, value in wildcards.items()}
        named |= {name: value(wildcards) if callable(value) else value for name, value in values.items()}
        unwatched = set(flatten([input.get(name, []) for name in _UNWATCHED_INPUTS]))
        named |= {"all_inputs": [file for file in input if file not in unwatched], "all_outputs": list(output)}
        return as_argument(named | {name: files for name, files in (*input.items(), *output.items()) if files})

    return derive


def memory_mb(least: int, copies: int) -> Callable[..., int]:
    """A resource for a job that holds so many copies of its model's files, and more when it is tried again."""

    def needed(wildcards: Any, input: Any, attempt: int) -> int:
        folder = Path(input.get("checkpoint") or input.get("base"))
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return attempt * max(least, _MB_BESIDE_THE_MODEL + copies * size // 10**6)

    return needed


def complete_rules(plan: Plan, workflow: Any) -> None:
    """Call after the last rule. Gives each its `arguments`, the conda environment and a log."""
    for rule in workflow.rules:
        if rule.output:
            wildcards = dict.fromkeys(found["name"] for found in WILDCARD_REGEX.finditer(rule.output[0]))
            job = "/".join([rule.name, *(f"{{{name}}}" for name in wildcards)])
            if "arguments" not in dict(rule.params.items()):
                rule.set_params(arguments=arguments())
            rule.log_modifier = rule.output_modifier
            rule.set_log(f"{plan.results}/logs/{job}.log")
            rule.conda_env = str(Path(workflow.basedir, "envs", "headprune.yaml"))


def prepare_jobs(plan: Plan, workflow: Any) -> None:
    """Puts what all jobs share in the environment."""
    runtime: dict[str, Any] = {
        "compute": plan.study.compute,
        "state": f"{plan.results}/state",
        "shared_sources": plan.shared_sources,
    }
    # A job in a conda environment cannot look these up.
    runtime["versions"] = {name: version(name) for name in ("headprune", "snakemake")}
    os.environ["HEADPRUNE_RUNTIME"] = as_argument(runtime)
    os.environ["HEADPRUNE_SCRIPTS"] = str(Path(workflow.basedir, "workflow_scripts"))
    os.environ["HEADPRUNE_PYTHON"] = sys.executable
    os.environ["HEADPRUNE_PATH"] = os.environ.get("PYTHONPATH", "")
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        os.environ["HEADPRUNE_PYTHON"] = "python"
        os.environ["HEADPRUNE_PATH"] = str(_folder_with_only_this_package())


def share_start_up(workflow: Any) -> None:
    """Call when a run starts. Local jobs get a job server, if several of them need torch."""
    needing = [job for job in workflow.dag.needrun_jobs() if {"checkpoint", "whole"} & set(job.input.keys())]
    if len(needing) > 1 and not workflow.non_local_exec and os.environ["HEADPRUNE_PYTHON"] == sys.executable:
        start_server()


def _folder_with_only_this_package() -> Path:
    """A conda environment holds the dependencies, and borrows headprune without the packages installed beside it."""
    package = Path(__file__).parents[1]
    folder = Path(".snakemake/headprune", fingerprint(str(package))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "headprune").symlink_to(package)
    return folder
