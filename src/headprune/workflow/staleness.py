"""Reruns the jobs whose results do not match their records, and keeps those results from passing for current."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from headprune.artifacts.files import remove
from headprune.workflow.plan import Plan
from headprune.workflow.provenance import JobRecord

_OUTDATED = "outdated"
# What people read or ship, as opposed to what stages hand on.
_HANDED_OVER = re.compile(r".*\.(html|tsv|tex|svg|pdf)|(export|onnx|control|compact[^/]*)/.*")


def rerun_what_is_stale(plan: Plan, workflow: Any) -> None:
    """Call after the last rule. Each job is then forced if its outputs' record does not match."""

    def force_if_stale(rule: Any, wildcards: Any) -> list[str]:
        outputs = list(rule.expand_output(wildcards)[0])
        record = JobRecord(Path(plan.results, "state"), outputs)
        if any(Path(output).exists() for output in outputs) and not record.matches(rule.params.settings(wildcards)):
            workflow.dag.forcefiles.update(outputs)
        return []

    for rule in workflow.rules if workflow.is_main_process else []:
        if rule.output:
            # An input function is the one hook that Snakemake calls for every job before it decides on any.
            rule.set_input(lambda wildcards, rule=rule: force_if_stale(rule, wildcards))


def set_aside_what_is_pending(plan: Plan, workflow: Any) -> None:
    """Call when a run starts. Moves the reports, tables and models that it will outdate to `outdated/`.

    Snakemake deletes an output only when its own job starts, which a run that fails may never reach.
    """
    if workflow.touch:
        return
    results = Path(plan.results)
    pending = [Path(output) for job in workflow.dag.needrun_jobs() for output in job.output if Path(output).exists()]
    names = {path.relative_to(results) for path in pending}
    # The report also goes stale when this run stops short of it.
    if any(name.parts[0] in ("examples", "base_model", "checkpoint", "scores", "masks", "choices") for name in names):
        names.add(Path("report.html"))
    for name in names:
        if _HANDED_OVER.fullmatch(name.as_posix()) and (results / name).exists():
            target = results / _OUTDATED / name
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            (results / name).rename(target)


def drop_what_was_replaced(plan: Plan) -> None:
    """Call after a run has succeeded. Deletes `outdated/`, except for a report that has no successor yet."""
    results = Path(plan.results)
    for path in (results / _OUTDATED).glob("*"):
        if path.name != "report.html" or (results / path.name).exists():
            remove(path)
    with suppress(OSError):
        (results / _OUTDATED).rmdir()
