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
    has_text: bool = False
    """Whether the language has raw text."""


def main_jobs(study: Study, language: str | None, has_text: bool = False) -> list[str]:
    """The rules that a study without optional analyses runs for a language, or for None those that it runs once."""
    has_int8 = study.int8 and not study.generates
    if language is None:
        rules = ["fetch_model", "name_labels", "describe_model", "summarise", "write_report"]
        rules += ["export_whole"] * bool(study.compact or has_int8) + ["export_int8"] * has_int8
        return rules + ["finetune"] * bool(study.finetune)
    served = ["judge_int8", "evaluate_served"] * has_int8
    if study.compact:
        served += ["fit_compact", "evaluate_served", "export_compact"] * len(set(study.compact.flops or [1]))
    if language not in study.languages:
        return served * has_text
    rules = ["sample_dev", "sample_test", "evaluate", "diagnose"]
    rules += ["shapley", "select_mask"] if "shapley" in study.methods else []
    rules += ["score_heads" for method in study.methods if method not in ("shapley", "random", "pooled", "shrunk")]
    rules += [] if study.generates else ["fit_quick_options", "choose", "evaluate_options"]
    return rules + ["fit_mask"] * len(study.trained_options) + ["leave_out"] * study.transfers + served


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
        "export_int8": _EXPORT_SECONDS,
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
    if passes:
        work["fit_mask"] = sum(passes) / len(passes) * sizes.dev_seconds
        work["evaluate_options"] = len(passes) * sizes.test_seconds
    if study.compact:
        steps, batch_size = study.compact.schedule(sizes.has_text)
        budgets = study.compact.flops or study.compact.budgets[:1]
        # The model shrinks early, and is at its budget for most of the steps. The teacher reads half as many texts.
        share = 0.15 + 0.75 * sum(budgets) / len(budgets)
        examples = steps * batch_size * (_TRAINING_STEP * share + sizes.has_text / 2)
        work["fit_compact"] = examples * sizes.dev_seconds + _EXPORT_SECONDS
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
