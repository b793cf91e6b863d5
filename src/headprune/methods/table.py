"""A row per method, without torch. A new method is a function in a file of its own, and a row here."""

from dataclasses import dataclass
from typing import Literal

from headprune.config.data import Section
from headprune.config.experiments import SoftMask
from headprune.config.options import Shapley
from headprune.tasks import TASKS, tasks_for


@dataclass(frozen=True)
class Method:
    title: str
    colour: str = "#8c8c8c"
    gives: Literal["ranking", "mask"] | None = None
    """A ranking becomes a mask by selection. A row that gives neither only names a condition of an experiment."""
    function: str = ""
    """`module:function` inside headprune, from a `MethodInput` to a value per head, `HeadScores` or a `Mask`."""
    tasks: tuple[str, ...] = tuple(TASKS)
    options: type[Section] | None = None
    """Its block of the config, which stands under the method's name unless `options_key` gives another place."""
    options_key: str | None = None
    starts_from: str | None = None
    """The ranking that it is handed."""
    has_own_rule: bool = False
    """Whether the workflow runs it by a rule of its own, and not by `score_heads` or `fit_mask`."""

    def parsed(self, options: object) -> Section | None:
        """The method's block, from the JSON that a job gets."""
        return self.options.model_validate(options) if self.options else None


def _soft_mask(title: str, function: str, starts_from: str | None = None) -> Method:
    return Method(
        title,
        gives="mask",
        function=f"experiments.language_heads.soft_mask:{function}",
        tasks=("question_answering",),
        options=SoftMask,
        options_key="lahis.soft_mask_training",
        starts_from=starts_from,
        has_own_rule=True,
    )


METHODS = {
    "shapley": Method("Shapley", "#0072b2", "ranking", "scoring.shapley:shapley", options=Shapley, has_own_rule=True),
    "gradient": Method("Gradient", "#e69f00", "ranking", "scoring.gradient:gradient"),
    "random": Method("Random", "#8c8c8c", "ranking", "scoring.chance:random", has_own_rule=True),
    "lahis": Method("LAHIS", "#d55e00", "ranking", "scoring.gradient:lahis"),
    "confidence": Method("Confidence", "#56b4e9", "ranking", "scoring.confidence:confidence"),
    "lrp": Method("LRP", "#cc79a7", "ranking", "scoring.lrp:lrp", tasks=tasks_for("encoder", "encoder-decoder")),
    "l0": Method("L0 gates", "#000000", "ranking", "scoring.l0:l0"),
    "soft": _soft_mask("Soft mask", "soft_mask", starts_from="lahis"),
    "soft_random": _soft_mask("Random gates", "random_soft_mask"),
    "monte_carlo": Method("Plain Monte Carlo", "#009e73"),
    "finetune": Method("Fine-tuned on dev"),
    "shapley_size": Method("Shapley, unsigned"),
    "suppress": Method("Source's heads suppressed"),
    "suppress_random": Method("Random heads suppressed"),
    "enhance": Method("Own heads enhanced"),
    "enhance_random": Method("Random heads enhanced"),
}
RANKINGS = tuple(name for name, method in METHODS.items() if method.gives == "ranking")
