"""What each job costs. `headprune check` adds the costs up beforehand, and a run works out its time left from them."""

from dataclasses import dataclass

from headprune.config.study import Study

# In forward passes.
_WITH_BACKWARD, _TRAINING_STEP, _RERUN, _GENERATING = 2.5, 5.0, 0.5, 4.0
_SHARE_STILL_SAMPLED, _SHARE_FLIPPED = 0.8, 0.06
# Starting a job that loads the model, and exporting a model for ONNX Runtime.
_START_SECONDS, _EXPORT_SECONDS = 7.0, 20.0
_WITH_THE_MODEL = {"describe_model", "diagnose", "evaluate_options", "export_model", "export_compact", "detect_roles"}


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


def main_jobs(study: Study) -> tuple[list[str], list[str]]:
    """The rules that a study without optional analyses runs: those that run once, and those for each language."""
    once = ["fetch_model", "name_labels", "describe_model", "summarise", "write_report"]
    each = ["sample_dev", "sample_test", "evaluate", "diagnose"]
    each += ["shapley", "select_mask"] if "shapley" in study.methods else []
    each += ["score_heads" for method in study.methods if method not in ("shapley", "random", "pooled", "shrunk")]
    each += [] if study.generates else ["fit_quick_options", "choose", "evaluate_options"]
    each += ["fit_mask"] * len(study.trained_options) + ["leave_out"] * bool(study.unlabelled_languages)
    if study.compact:
        once.append("export_whole")
        each += ["fit_compact", "evaluate_compact", "export_compact"] * len(set(study.compact.flops))
    return once + ["finetune"] * bool(study.finetune), each


def job_seconds(rule: str, study: Study, sizes: Sizes) -> float:
    """The time of one job of that rule."""
    dev_pass = sizes.dev_examples * sizes.dev_seconds
    work = {
        "score_heads": _WITH_BACKWARD * dev_pass,
        "select_mask": (1 + min(study.shapley.candidate_count(sizes.heads), 48) / 6 * _RERUN) * dev_pass,
        "leave_out": 8 * dev_pass,
        "fit_quick_options": 3 * dev_pass,
        "evaluate": (1 + 0.85 * len(study.methods)) * sizes.test_seconds,
        "export_whole": _EXPORT_SECONDS,
        "export_onnx": _EXPORT_SECONDS,
    }
    work["evaluate"] *= _GENERATING if study.task_row.prompt_fields else 1
    for name in ("shapley", "reseed_shapley", "monte_carlo", "shapley_shard"):
        work[name] = _shapley_passes(study, sizes) * sizes.dev_seconds
    control = study.analyses.control
    for name, block in (("finetune", study.finetune), ("train_l0", study.l0), ("train_control", control)):
        if block:
            work[name] = _TRAINING_STEP * block.steps * block.batch_size * sizes.train_seconds
    work["score_control"] = work["train_control"]
    if gates := study.settings_of("tuned_gates"):
        work["fit_mask"] = _WITH_BACKWARD * 8 * gates.steps * sizes.dev_seconds
        work["evaluate_options"] = sizes.test_seconds
    if study.compact:
        steps, batch_size = study.compact.schedule(has_text=False)
        share = sum(study.compact.flops) / len(study.compact.flops)
        # The model shrinks early, and is at its budget for most of the steps.
        passes = _TRAINING_STEP * steps * batch_size * (0.25 + 0.75 * share)
        work["fit_compact"] = passes * sizes.dev_seconds + _EXPORT_SECONDS
        work["evaluate_compact"] = share * sizes.test_seconds
    if rule in work or rule in _WITH_THE_MODEL:
        return _START_SECONDS + work.get(rule, 0)
    # A further analysis runs about one more test, and the rest only read tables.
    return _START_SECONDS + sizes.test_seconds if rule.startswith(("evaluate_", "measure_", "steer")) else 2.0


def _shapley_passes(study: Study, sizes: Sizes) -> float:
    """In forward passes of one example."""
    shapley, heads = study.shapley, sizes.heads
    draws = shapley.samples or study.task_row.default_samples
    if shapley.estimator == "permutation":
        return shapley.permutations * sizes.dev_examples * heads * (1 - shapley.truncation) * _RERUN
    if shapley.estimator == "guided":
        return draws * (_WITH_BACKWARD + heads * _RERUN * _SHARE_FLIPPED)
    if shapley.estimator == "flip":
        return draws * (1 + heads * _RERUN * _SHARE_STILL_SAMPLED)
    flipped = min(heads, shapley.candidate_count(heads))
    return _WITH_BACKWARD * shapley.screen_samples + draws * (1 + flipped * _RERUN * _SHARE_STILL_SAMPLED)
