"""What each job costs. `headprune check` adds the costs up beforehand, and a run works out its time left from them."""

from collections import defaultdict
from dataclasses import dataclass

from headprune.config.study import Study

# In forward passes.
_WITH_BACKWARD, _TRAINING_STEP, _RERUN, _GENERATING = 2.5, 5.0, 0.5, 4.0
_SELECTION = 4.0
_SHARE_STILL_SAMPLED, _SHARE_FLIPPED = 0.8, 0.06
_START_SECONDS = 1.5
# These export a model for ONNX Runtime, or solve regressions.
_FIXED_SECONDS = {"export_whole": 20, "export_onnx": 20, "export_int8": 10, "fit_compact": 30, "fit_quick_options": 10}
# Before this share of the work is done, the time so far says little.
_ENOUGH_TO_FORECAST = 0.1


@dataclass(frozen=True)
class Sizes:
    """Of one language's work. The defaults are a base model's on one core, for a run that has measured none."""

    heads: int = 144
    dev_examples: int = 512
    dev_seconds: float = 0.05
    """For one dev example's forward pass."""
    test_seconds: float = 50.0
    """For one pass over all the test examples."""
    train_seconds: float = 0.05
    """For one training example's forward pass."""
    has_text: bool = False
    """Whether the language has raw text."""


@dataclass(frozen=True)
class Cost:
    """Of one job, in seconds."""

    fixed: float
    work: float = 0.0
    """The part that runs the model, and so depends on the model and the machine."""

    @property
    def seconds(self) -> float:
        return self.fixed + self.work


@dataclass(frozen=True)
class Timing:
    """A job of a run, with the times at which it started and ended, if it has."""

    kind: str
    """Jobs of one kind differ in their language alone."""
    cost: Cost
    start: float | None = None
    end: float | None = None


def seconds_left(jobs: list[Timing], now: float) -> float | None:
    """From how long the finished jobs took against their forecasts. None until they can tell."""
    spent = [0.0 if job.start is None else (job.end or now) - job.start for job in jobs]
    # By kind, of the finished jobs: the work that was forecast, and the seconds that it took.
    forecast: dict[str, float] = defaultdict(float)
    taken: dict[str, float] = defaultdict(float)
    for job, seconds in zip(jobs, spent, strict=True):
        if job.end is not None and job.cost.work:
            forecast[job.kind] += job.cost.work
            taken[job.kind] += max(seconds - job.cost.fixed, 0)
    if sum(forecast.values()) <= _ENOUGH_TO_FORECAST * sum(job.cost.work for job in jobs):
        return None
    paces = {kind: taken[kind] / work for kind, work in forecast.items()}
    mean_pace = sum(taken.values()) / sum(forecast.values())
    left = sum(
        max(job.cost.fixed + job.cost.work * paces.get(job.kind, mean_pace) - seconds, 0)
        for job, seconds in zip(jobs, spent, strict=True)
        if job.end is None
    )
    elapsed = now - min(job.start for job in jobs if job.start is not None)
    jobs_at_once = max(sum(spent) / elapsed, 1)
    return left / jobs_at_once


def job_cost(rule: str, study: Study, sizes: Sizes) -> Cost:
    """The time of one job of that rule."""
    dev_pass = sizes.dev_examples * sizes.dev_seconds
    work = {
        "score_heads": _WITH_BACKWARD * dev_pass,
        "select_mask": _SELECTION * dev_pass,
        "leave_out": 8 * dev_pass,
        "fit_quick_options": 3 * dev_pass,
        "evaluate": (1 + 0.85 * len(study.methods)) * sizes.test_seconds,
        "judge_int8": dev_pass,
        "evaluate_served": sizes.test_seconds / 3,
    }
    work["evaluate"] *= _GENERATING if study.task_row.prompt_fields else 1
    for name in ("shapley", "reseed_shapley", "monte_carlo", "shapley_shard"):
        work[name] = _shapley_passes(study, sizes) * sizes.dev_seconds
    control = study.analyses.control
    for name, block in (("finetune", study.finetune), ("train_l0", study.l0), ("train_control", control)):
        if block:
            work[name] = _TRAINING_STEP * block.steps * block.batch_size * sizes.train_seconds
    passes = [_WITH_BACKWARD * 8 * gates.steps] if (gates := study.settings_of("tuned_gates")) else []
    passes += [_TRAINING_STEP * 16 * study.dev_finetune.steps] if study.dev_finetune else []
    work["fit_mask"] = sum(passes) / max(len(passes), 1) * sizes.dev_seconds
    work["evaluate_options"] = len(passes) * sizes.test_seconds
    if study.compact:
        steps, batch_size = study.compact.schedule(sizes.has_text)
        budgets = study.compact.flops or study.compact.budgets[:1]
        # The model shrinks early, and is at its budget for most of the steps. The teacher reads half as many texts.
        share = 0.15 + 0.75 * sum(budgets) / len(budgets)
        examples = steps * batch_size * (_TRAINING_STEP * share + sizes.has_text / 2)
        work["fit_compact"] = examples * sizes.dev_seconds
    if rule not in work and rule.startswith(("evaluate_", "measure_", "steer")):
        # A further analysis runs about one more test.
        work[rule] = sizes.test_seconds
    return Cost(_FIXED_SECONDS.get(rule, _START_SECONDS), work.get(rule, 0))


def _shapley_passes(study: Study, sizes: Sizes) -> float:
    """In forward passes of one example."""
    shapley, heads = study.shapley, sizes.heads
    draws = shapley.samples or study.task_row.default_samples
    if shapley.estimator == "permutation":
        return shapley.permutations * sizes.dev_examples * heads * (1 - shapley.truncation) * _RERUN
    if shapley.estimator == "smooth":
        return draws * _WITH_BACKWARD
    if shapley.estimator == "guided":
        return draws * (_WITH_BACKWARD + heads * _RERUN * _SHARE_FLIPPED)
    if shapley.estimator == "flip":
        return draws * (1 + heads * _RERUN * _SHARE_STILL_SAMPLED)
    flipped = min(heads, shapley.candidate_count(heads))
    return _WITH_BACKWARD * shapley.screen_samples + draws * (1 + flipped * _RERUN * _SHARE_STILL_SAMPLED)
