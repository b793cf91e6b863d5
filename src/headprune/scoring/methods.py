"""A row per method, without torch. A new method is a function in a file of its own, and a row here."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from headprune.config.blocks import Compact, DevFinetune, Shapley, TunedGates
from headprune.config.data import Section
from headprune.config.experiments import SoftMask
from headprune.tasks import TASKS, tasks_for


@dataclass(frozen=True)
class Method:
    title: str
    colour: str = "#8c8c8c"
    gives: Literal["ranking", "mask"] | None = None
    """A ranking becomes a mask by selection. A row that gives neither only names a condition of an experiment."""
    function: str = ""
    """`module:function` inside headprune, from a `MethodInput` to a value per head, `HeadScores` or `Fitted`."""
    tasks: tuple[str, ...] = tuple(TASKS)
    settings: type[Section] | None = None
    """Its block of the config, which stands under the method's name unless `settings_key` gives another place.

    A finished mask with a block is made when the config has that block. Those without one share a job, and are always
    made, so they should need no more than a forward pass.
    """
    settings_key: str | None = None
    starts_from: str | None = None
    """The ranking that it is handed."""
    builds_on: str | None = None
    """The method whose mask it is handed."""
    has_own_rule: bool = False
    """Whether the workflow runs it by a rule of its own, and not by `score_heads` or `fit_mask`."""
    pools: bool = False
    """Whether its values come from all the languages' Shapley tables."""
    selects: bool = False
    """Whether its own values say how many heads to close. The other rankings close as many as Shapley's."""
    complexity: float | None = None
    """Makes it an option for each language. The options that fit the fewest numbers are tried first."""

    def parsed(self, settings: object) -> Section | None:
        """The method's block, from the JSON that a job gets."""
        return self.settings.model_validate(settings) if self.settings else None


def _option(title: str, colour: str, function: str, complexity: float, **more: Any) -> Method:
    return Method(title, colour, "mask", f"training.{function}", tasks_for("encoder"), complexity=complexity, **more)


def _pooling(title: str, colour: str) -> Method:
    return Method(title, colour, "ranking", tasks=tasks_for("encoder"), has_own_rule=True, pools=True, selects=True)


def _soft_mask(title: str, function: str, starts_from: str | None = None) -> Method:
    return Method(
        title,
        gives="mask",
        function=f"experiments.language_heads.soft_mask:{function}",
        tasks=("question_answering",),
        settings=SoftMask,
        settings_key="lahis.soft_mask_training",
        starts_from=starts_from,
        has_own_rule=True,
    )


METHODS = {
    "shapley": Method(
        "Shapley",
        "#0072b2",
        "ranking",
        "scoring.shapley:shapley",
        settings=Shapley,
        has_own_rule=True,
        selects=True,
        complexity=4,
    ),
    "pooled": _pooling("Pooled", "#009e73"),
    "shrunk": _pooling("Shrunk", "#56b4e9"),
    "fixed_dev": Method("Paper's rule", "#332288", "ranking", has_own_rule=True, selects=True),
    "gradient": Method("Gradient", "#e69f00", "ranking", "scoring.baselines:gradient"),
    "random": Method("Random", "#8c8c8c", "ranking", "scoring.chance:random", has_own_rule=True),
    "lahis": Method("LAHIS", "#d55e00", "ranking", "scoring.baselines:lahis"),
    "confidence": Method("Confidence", "#56b4e9", "ranking", "scoring.baselines:confidence"),
    "lrp": Method("LRP", "#cc79a7", "ranking", "scoring.lrp:lrp", tasks=tasks_for("encoder", "encoder-decoder")),
    "l0": Method("L0 gates", "#000000", "ranking", "scoring.baselines:l0"),
    "compact": Method("Compact model", "#d55e00", tasks=tasks_for("encoder"), settings=Compact, complexity=0),
    "int8": Method("Whole model in int8", "#666666", complexity=0.5),
    "unpruned": Method("Unpruned", "#000000", complexity=1),
    "label_piece": replace(
        _option("Other label_piece", "#f0e442", "refits:label_piece", 2),
        tasks=tuple(task.name for task in TASKS.values() if task.per_token),
    ),
    "output_bias": _option("Output bias", "#e69f00", "refits:output_bias", 3),
    "shapley_output_bias": _option("Shapley and output bias", "#56b4e9", "refits:output_bias", 5, builds_on="shapley"),
    "tuned_gates": _option("Tuned gates", "#cc79a7", "tuned_gates:tuned_gates", 6, settings=TunedGates),
    "output_layer": _option("Output layer", "#009e73", "refits:whole_output_layer", 7),
    "finetune": _option(
        "Fine-tuned on dev",
        "#7f3c8d",
        "dev_finetuning:dev_finetune",
        8,
        settings=DevFinetune,
        settings_key="dev_finetune",
    ),
    "soft": _soft_mask("Soft mask", "soft_mask", starts_from="lahis"),
    "soft_random": _soft_mask("Random gates", "random_soft_mask"),
    "transferred": Method("Transferred mask", "#0072b2"),
    "monte_carlo": Method("Plain Monte Carlo", "#009e73"),
    "shapley_size": Method("Shapley, unsigned"),
    "suppress": Method("Source's heads suppressed"),
    "suppress_random": Method("Random heads suppressed"),
    "enhance": Method("Own heads enhanced"),
    "enhance_random": Method("Random heads enhanced"),
}
RANKINGS = tuple(name for name, method in METHODS.items() if method.gives == "ranking")


def method_of(option: str) -> str:
    """The row behind an option. A further budget of compact is named as in `compact_0.5`."""
    return option if option in METHODS else option.rpartition("_")[0]
