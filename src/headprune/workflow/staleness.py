"""Makes Snakemake rerun the jobs whose results do not match their records."""

from pathlib import Path
from typing import Any

from headprune.workflow.plan import Plan
from headprune.workflow.provenance import JobRecord


def rerun_what_is_stale(plan: Plan, workflow: Any) -> None:
    """Call after the last rule. Each job is then forced if its outputs' record does not match."""

    def force_if_stale(rule: Any, wildcards: Any) -> list[str]:
        outputs = list(rule.expand_output(wildcards)[0])
        record = JobRecord(Path(plan.results, "state"), outputs)
        # Release 0.1.0 kept no records, and its results stand only where Snakemake has its own.
        is_known = (
            record.matches(rule.params.settings(wildcards)) if record else workflow.persistence.metadata(outputs[0])
        )
        if not is_known and any(Path(output).exists() for output in outputs):
            workflow.dag.forcefiles.update(outputs)
        return []

    for rule in workflow.rules if workflow.is_main_process else []:
        if rule.output:
            # An input function is the one hook that Snakemake calls for every job before it decides on any.
            rule.set_input(lambda wildcards, rule=rule: force_if_stale(rule, wildcards))
