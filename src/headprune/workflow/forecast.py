"""A rough forecast of a study's time, from the tokens that each stage sends through the model."""

from headprune.fitting.tuned_gates import BATCH
from headprune.models.corpus import Corpus
from headprune.scoring.screened import candidate_count
from headprune.study.schema import Study

# In forward passes.
_WITH_BACKWARD, _TRAINING_STEP, _RERUN, _GENERATING = 2.5, 8.0, 0.5, 4.0
_SHARE_STILL_SAMPLED, _SHARE_FLIPPED = 0.8, 0.06
_SECONDS_TO_START_A_JOB = 6
# With and without the Shapley mask.
_OPTION_DEV_PASSES = 2


def forecast_seconds(
    study: Study, heads: int, corpora: dict[tuple[str, str], Corpus], dev_rate: float, test_rate: float
) -> float:
    """The rates are seconds for one token's forward pass."""
    options, seconds = study.shapley, 0.0
    if study.finetune:
        tokens = (
            study.finetune.steps * study.finetune.batch_size * corpora["train", study.source_language].lengths.mean()
        )
        seconds += _TRAINING_STEP * tokens * dev_rate
    flipped = min(heads, candidate_count(options, heads)) if options.estimator == "screened" else heads
    for language in study.languages:
        dev, test = corpora["dev", language], corpora["test", language]
        if "shapley" not in study.methods:
            draws = 0.0
        elif options.estimator == "permutation":
            draws = options.permutations * len(dev) * heads * (1 - options.truncation) * _RERUN
        elif options.estimator == "guided":
            draws = (options.samples or dev.task.default_samples) * (_WITH_BACKWARD + heads * _RERUN * _SHARE_FLIPPED)
        else:
            draws = (options.samples or dev.task.default_samples) * (1 + flipped * _RERUN * _SHARE_STILL_SAMPLED)
            if options.estimator == "screened":
                draws += _WITH_BACKWARD * options.screen_samples
        # The gradient baseline, and the selection's prefixes.
        draws += len(dev) * (_WITH_BACKWARD + min(flipped, 48) / 6 * _RERUN + 1)
        # A pooled mask is selected again for each language that is left out.
        draws += len(dev) * 8 * bool(study.unlabelled_languages)
        passes = (1 + 0.85 * len(study.methods)) * (_GENERATING if dev.task.prompt_fields else 1)
        if not study.generates:
            draws += _option_draws(study, len(dev))
            passes += len(study.trained_options)
        seconds += draws * dev.lengths.mean() * dev_rate + passes * test.lengths.sum() * test_rate
        seconds += (5 if study.generates else 7 + 2 * len(study.trained_options)) * _SECONDS_TO_START_A_JOB
    return seconds


def _option_draws(study: Study, examples: int) -> float:
    """What fitting an encoder's options costs, in forward passes of one example."""
    draws = float(_OPTION_DEV_PASSES * examples)
    if gates := study.options_of("tuned_gates"):
        draws += _WITH_BACKWARD * BATCH * gates.steps
    if study.compact:
        # The model shrinks as it trains, and is near its budget for most of the steps.
        sizes = sum(0.2 + 0.8 * share for share in study.compact.flops)
        draws += _WITH_BACKWARD * BATCH * study.compact.steps * sizes + examples * len(study.compact.flops)
    return draws
