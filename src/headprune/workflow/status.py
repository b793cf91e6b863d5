"""The few lines that `headprune run` shows in place of Snakemake's job blocks, which stay in its own log file."""

import logging
import os
import sys
import time
from typing import Any

from headprune.runtime.progress import BRIEF
from headprune.workflow.plan import Plan
from headprune.workflow.terminal import final_summary

# A rule's rough cost, where a job that only reads tables is 1 and one that runs the model once is 8.
_HEAVY = {"finetune": 120, "train_l0": 120, "fit_mask": 30, "train_control": 30, "score_control": 30, "select_mask": 15}
_SAMPLING = ("shapley", "shapley_shard", "reseed_shapley", "monte_carlo")
_COSTS, _MODEL_JOB = _HEAVY | dict.fromkeys(_SAMPLING, 50), 8
# In a pipe, a line is due once this share of the work has passed, or is about to.
_PIPED_STEP = 1 / 30
# Before this share of the work is done, the time so far says little.
_ENOUGH_TO_FORECAST = 0.1


class Status(logging.Handler):
    """Listens to Snakemake's own events."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow, self._plan, self._started = workflow, plan, time.monotonic()
        self._costs: dict[int, int] = {}
        self._running: dict[int, str] = {}
        self._finished: list[int] = []
        self._shown_at = -1.0

    def emit(self, record: logging.LogRecord) -> None:
        event, details = getattr(record, "event", None), vars(record)
        if event == "run_info":
            dag = self._workflow.dag
            self._costs = {dag.jobid(job): _cost(job.rule) for job in dag.needrun_jobs()}
        elif event == "job_info":
            self._running[details["jobid"]] = " ".join([details["rule_name"], *details["wildcards"].values()])
            self._show(self._costs.get(details["jobid"], 1))
        elif event in ("job_finished", "job_error"):
            self._finished.append(job := details.get("job_id", details.get("jobid", -1)))
            self._running.pop(job, None)
        elif str(record.msg).startswith("Nothing to be done"):
            print(f"Everything is up to date.\n{final_summary(self._plan, self._workflow)}")

    def _show(self, cost: int) -> None:
        total = max(sum(self._costs.values()), 1)
        share = sum(self._costs.get(job, 0) for job in self._finished) / total
        is_due = os.environ[BRIEF] == "terminal" or share + cost / total - self._shown_at >= _PIPED_STEP
        if self._shown_at >= 0 and not (is_due and cost > 1):
            return
        self._shown_at, left = share, ""
        if share >= _ENOUGH_TO_FORECAST:
            left = f", about {max(1, round((time.monotonic() - self._started) * (1 / share - 1) / 60))} min left"
        running = list(self._running.values())[::-1]
        names = ", ".join(running[:3]) + (f" and {len(running) - 3} more" if running[3:] else "")
        print(f"[{len(self._finished)} of {len(self._costs)} jobs done{left}] {names}", file=sys.stderr)


def keep_it_brief(workflow: Any, plan: Plan) -> None:
    """If `headprune run` asked for that. Warnings and errors are shown as ever."""
    if BRIEF not in os.environ or not workflow.is_main_process:
        return
    logger = logging.getLogger("snakemake.logging")
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
            handler.setLevel(logging.WARNING)
    logger.addHandler(Status(workflow, plan))


def _cost(rule: Any) -> int:
    return _COSTS.get(rule.name, _MODEL_JOB if "checkpoint" in rule.input.keys() else 1)  # noqa: SIM118
