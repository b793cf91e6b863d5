"""A few lines of progress in place of Snakemake's job blocks."""

import logging
import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from headprune.progress import BRIEF
from headprune.workflow.forecast import Cost, Sizes, Timing, job_cost, seconds_left
from headprune.workflow.plan import Plan
from headprune.workflow.terminal import final_summary

# Jobs that take less get no line of their own.
_QUICK_SECONDS = 5
# In a pipe, a line is due once this share of the work has passed, or is about to.
_PIPED_STEP = 1 / 30


class Status(logging.Handler):
    """Listens to Snakemake's own events."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow = workflow
        self._plan = plan
        self._jobs: dict[int, Any] = {}
        self._starts: dict[int, float] = {}
        self._ends: dict[int, float] = {}
        self._sizes: dict[str | None, Sizes] = {}
        self._shown_at = -1.0

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        details = vars(record)
        if event == "run_info":
            dag = self._workflow.dag
            self._jobs = {dag.jobid(job): job for job in dag.needrun_jobs()}
        elif event == "job_info" and details["jobid"] in self._jobs:
            self._starts[details["jobid"]] = time.monotonic()
            self._ends.pop(details["jobid"], None)
            self._show(details["jobid"])
        elif event in ("job_finished", "job_error"):
            self._ends[details.get("job_id", details.get("jobid", -1))] = time.monotonic()
        elif str(record.msg).startswith("Nothing to be done"):
            print(f"Everything is up to date.\n{final_summary(self._plan, self._workflow)}")

    def _show(self, started: int) -> None:
        own = self._cost(self._jobs[started]).seconds
        has_shown = self._shown_at >= 0
        if has_shown and own <= _QUICK_SECONDS:
            return
        costs = {number: self._cost(job) for number, job in self._jobs.items()}
        total = sum(cost.seconds for cost in costs.values())
        share = sum(cost.seconds for number, cost in costs.items() if number in self._ends) / total
        is_due = os.environ[BRIEF] == "terminal" or share + own / total - self._shown_at >= _PIPED_STEP
        if has_shown and not is_due:
            return
        self._shown_at = share
        timings = [
            Timing(_name(job, with_language=False), costs[number], self._starts.get(number), self._ends.get(number))
            for number, job in self._jobs.items()
        ]
        seconds = seconds_left(timings, time.monotonic())
        left = "" if seconds is None else f", about {max(1, round(seconds / 60))} min left"
        running = [_name(self._jobs[number]) for number in reversed(self._starts) if number not in self._ends]
        names = ", ".join(running[:3]) + (f" and {len(running) - 3} more" if running[3:] else "")
        print(f"[{len(self._ends)} of {len(self._jobs)} jobs done{left}] {names}", file=sys.stderr)

    def _cost(self, job: Any) -> Cost:
        return job_cost(job.rule.name, self._plan.study, self._sizes_of(job.wildcards.get("lang")))

    def _sizes_of(self, language: str | None) -> Sizes:
        """With the language's numbers of examples, once its jobs have drawn them."""
        from pyarrow import parquet

        if language in self._sizes:
            return self._sizes[language]
        sizes = Sizes(has_text=("unlabelled", language) in self._plan.sources)
        rows = {}
        with suppress(OSError):
            for split in ("dev", "test"):
                if (split, language) in self._plan.sources:
                    path = f"{self._plan.results}/examples/{split}/{language}.parquet"
                    rows[split] = parquet.read_metadata(path).num_rows
            test_seconds = rows.get("test", 0) * sizes.dev_seconds
            sizes = replace(sizes, dev_examples=rows.get("dev", sizes.dev_examples), test_seconds=test_seconds)
            self._sizes[language] = sizes
        return sizes


def _name(job: Any, with_language: bool = True) -> str:
    wildcards = [value for name, value in job.wildcards.items() if with_language or name != "lang"]
    return " ".join([job.rule.name, *wildcards])


def keep_it_brief(workflow: Any, plan: Plan) -> None:
    """If `headprune run` asked for that. Warnings and errors are shown as ever."""
    if BRIEF not in os.environ or not workflow.is_main_process:
        return
    logger = logging.getLogger("snakemake.logging")
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
            handler.setLevel(logging.WARNING)
    logger.addHandler(Status(workflow, plan))
