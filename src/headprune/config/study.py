"""The study's settings. docs/configuration.md is generated from this class and its blocks."""

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from headprune.config.blocks import (
    Analyses,
    Architecture,
    Bootstrap,
    Compact,
    Compute,
    DevFinetune,
    Encoding,
    Finetune,
    LabelPiece,
    Name,
    Precision,
    Selection,
    Shapley,
)
from headprune.config.data import Data, Section
from headprune.config.experiments import L0, Generation, Lahis, Roles
from headprune.scoring.methods import METHODS, RANKINGS
from headprune.tasks import QUESTION_ANSWERING, TASKS
from headprune.tasks.task import Task

if TYPE_CHECKING:
    TaskName = str
    MetricName = str
    RankingName = str
    MaskName = str
    MethodSettings = Section
else:
    # The names and blocks that a config may use follow from the rows.
    TaskName = Literal[*TASKS]
    MetricName = Literal[*(metric for task in TASKS.values() for metric in task.metrics)]
    RankingName = Literal[*RANKINGS]
    MaskName = Literal[*(name for name, row in METHODS.items() if row.gives), "compact"]
    MethodSettings = create_model(
        "MethodSettings",
        __base__=Section,
        **{
            name: (row.settings, row.settings())
            if row.gives == "ranking"
            else (row.settings | None, Field(default=None, description="Switches this [option](options.md) on."))
            for name, row in METHODS.items()
            if row.settings and not row.settings_key
        },
    )

# The keys that some task has no use for.
_TASK_KEYS = list(dict.fromkeys(key for task in TASKS.values() for key in task.keys))
_PER_LANGUAGE = {
    "analyses": ("curves", "stability", "finetune_control"),
    "lahis": ("off_target", "conflict", "soft_mask"),
}


class Study(MethodSettings):
    """The whole config file."""

    name: Name
    """Results go to `results/NAME/`."""
    task: TaskName
    """[Limits](limits.md#models-and-tasks) says which models do which."""
    model: str = Field(min_length=1)
    """A Hub id or a folder, of a model or of a PEFT adapter."""
    languages: list[Name] = Field(default=[])
    """Language codes, as your file names spell them. For translation, the targets."""
    unlabelled_languages: list[Name] = Field(default=[])
    """Languages [without dev data](options.md#languages-without-labels), for a compact model or a borrowed mask."""
    data: Data
    revision: str | None = None
    """The Hub model's branch, tag or commit."""
    allow_pickle: bool = False
    """Accept a model that only has pickled weights (`pytorch_model.bin`)."""
    architecture: Architecture | None = None
    """Only for a model type that headprune does not know."""
    labels: list[str] | None = None
    """The model's outputs, in order. When null: the checkpoint's names, or the training data's labels."""
    finetune: Finetune | None = None
    """Leave out for a model that is already fine-tuned."""
    source_language: Name = "en"
    """The language to fine-tune on, translate from or steer away from, and whose masks `analyses.zero_shot` uses."""
    dev_size: int = Field(default=512, ge=2)
    """Dev examples per language."""
    test_size: int | None = Field(default=None, ge=2)
    """Test examples per language. Null is all of them."""
    methods: list[RankingName] = Field(default=["shapley", "gradient", "random"])
    """Ways of scoring heads, if any. Baselines close as many as Shapley; without it, `selection` says how many."""
    metric: MetricName = "accuracy"
    """What masks are selected, tested and bootstrapped with. The default follows [the task](methods.md#metrics)."""
    label_piece: LabelPiece = "first"
    """Which token carries a word's tag. `first_nonblank` skips a bare word marker such as `▁`."""
    max_length: int | None = Field(default=None, ge=8)
    """Tokens per example. Null is the model's limit, and at most 2,048."""
    random_masks: int = Field(default=10, ge=1)
    """The random baseline's masks. Each test example meets one of them."""
    test_precision: Precision = "fp32"
    """Of all work on test data."""
    seed: int = Field(default=0, ge=0)
    """Seeds subsets, fine-tuning, sampling and the bootstrap."""
    export: MaskName | None = None
    """What the targets `export` and `onnx` take. Null is the chosen option; for generated text, the main method."""
    margin: float = Field(default=0.02, ge=0, lt=1)
    """The most that a faster model may lose and still be [chosen](options.md#the-choice). 0.02 is two points."""
    shapley: Shapley = Shapley()
    selection: Selection = Selection()
    bootstrap: Bootstrap = Bootstrap()
    analyses: Analyses = Analyses()
    generation: Generation = Generation()
    lahis: Lahis | None = None
    """The language-head experiments. They are on by default for a language model with the method `lahis`."""
    roles: Roles | None = None
    """Switches [head roles](head-roles.md) on. An `l0` sweep has them by default, and a language model never."""
    l0: L0 | None = None
    """Switches the sweep of learned gates on."""
    dev_finetune: DevFinetune | None = None
    """The option `finetune`. It is on by default for a classifier; null switches it off."""
    int8: bool = True
    """Whether an encoder's options include the whole model in int8."""
    compact: Compact | None = None
    """Switches [compact models](compact.md) on, and with them `tuned_gates` unless that is null."""
    compute: Compute = Compute()

    @field_validator("languages", "unlabelled_languages", "methods", "labels")
    @classmethod
    def _no_repeats(cls, items: list[str] | None) -> list[str] | None:
        for item in items or []:
            if items and items.count(item) > 1:
                raise ValueError(f"'{item}' is listed twice: remove one")
        return items

    @model_validator(mode="before")
    @classmethod
    def _defaults_follow_the_task(cls, given: object) -> object:
        if not isinstance(given, dict) or str(given.get("task")) not in TASKS:
            return given
        task = TASKS[given["task"]]
        filled = {**given, "metric": given.get("metric") or task.metrics[0]}
        lists = {key: value for key, value in given.items() if isinstance(value, list)}
        methods, languages = lists.get("methods", []), lists.get("languages", [])
        if methods and "shapley" not in methods:
            filled.setdefault("selection", {"fraction": 0.1})
        if isinstance(shapley := given.get("shapley", {}), dict):
            filled["shapley"] = task.shapley_settings(shapley)
        if not task.generates:
            filled.setdefault("dev_finetune", {})
        if not languages:
            filled["methods"] = []
        if "roles" in task.keys and filled.get("methods") != [] and given.get("l0") is not None:
            filled.setdefault("roles", {})
        if "lahis" in task.keys and "lahis" in methods and len(languages) > 1:
            filled.setdefault("lahis", {})
        if given.get("compact") is not None and filled.get("methods") != []:
            filled.setdefault("tuned_gates", {})
        return filled

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for faults in (self._task_faults(), self._language_faults(), self._prompt_faults()):
            for fault in faults:
                raise ValueError(fault)
        return self

    def _task_faults(self) -> Iterator[str]:
        task = self.task_row
        if self.metric not in task.metrics:
            tasks = " or ".join(other.name for other in TASKS.values() if self.metric in other.metrics)
            yield f"metric {self.metric} needs task {tasks}: use {' or '.join(task.metrics)}"
        unfit = [key for key in _TASK_KEYS if key not in task.keys and attrgetter(key)(self)]
        unfit += [f"the method {method}" for method in self.methods if task.name not in METHODS[method].tasks]
        trained = [*self.trained_options, *["compact"] * bool(self.compact)]
        unfit += [name for name in trained if task.name not in METHODS[name].tasks]
        yield from (f"{key} does not apply to task {task.name}: remove it" for key in unfit)
        wanted = ["roles", "analyses.zero_shot", "analyses.transfer", "analyses.curves", "analyses.comparison"]
        for key in [] if self.methods else wanted:
            if attrgetter(key)(self):
                yield f"{key} needs head scores: add a method and a labelled language, or remove {key}"
        if self.generates and not (self.methods and self.languages):
            yield f"for {task.name}, a study only scores heads: list languages and methods"
        if self.data.unlabelled and not self.compact:
            yield "data.unlabelled is for compact models: add compact: {}, or remove it"
        for method in self.methods:
            if METHODS[method].pools and ("shapley" not in self.methods or len(self.languages) < 2):
                yield f"the method {method} needs shapley among the methods, and two languages or more: add them"
        if "fixed_dev" in self.methods and "shapley" not in self.methods:
            yield "the method fixed_dev needs shapley among the methods: add it"
        if self.selection.rule == "fixed_dev" and self.pools:
            yield "pooled values have no bound for the rule fixed_dev: list fixed_dev among the methods instead"
        for key in ("finetune", "l0"):
            if getattr(self, key) and not self.data.provides("train"):
                yield f"{key} needs training data: set data.train, or remove {key}"
        if self.export == "soft" and not (self.lahis and self.lahis.soft_mask):
            yield "export: soft needs soft masks: set lahis.soft_mask: true"
        made = ("soft", *RANKINGS, *self.quick_options, *trained)
        if self.export and self.export not in made:
            yield f"export: this study does not make {self.export}: switch that option on, or name another"

    def _language_faults(self) -> Iterator[str]:
        source, lahis = self.source_language, self.lahis or Lahis()
        needs = {
            "analyses.zero_shot": self.analyses.zero_shot,
            "lahis.off_target": lahis.off_target,
            "lahis.conflict": lahis.conflict,
            "l0": self.l0 and not self.task_row.translates,
        }
        count = len(self.languages) + len(self.unlabelled_languages)
        if self.bootstrap.resamples < (fewest := int(count / self.bootstrap.alpha)):
            yield (
                f"with {self.bootstrap.resamples} resamples, no gain can pass Holm's correction over "
                f"{count} languages: set bootstrap.resamples to {fewest} or more"
            )
        for key, wanted in needs.items():
            if wanted and source not in self.languages:
                yield f"{key} needs the source language: add '{source}' to languages"
        for language in set(self.unlabelled_languages) & set(self.languages):
            yield f"'{language}' is in both languages and unlabelled_languages: remove one"
        if not count:
            yield "the study has no language: add one to languages or unlabelled_languages"
        if self.languages and (fault := self.data.lack_of_labels()):
            yield fault
        if self.unlabelled_languages and (self.generates or not (self.transfers or self.data.unlabelled)):
            yield (
                "unlabelled_languages needs a classification task, and either raw text in data.unlabelled or a "
                "labelled language with shapley among the methods: add one, or remove it"
            )
        if self.task_row.translates and source in self.languages:
            yield f"for translation, languages lists the targets: remove '{source}', or change source_language"
        for language in set(self.roles.trees if self.roles else []) - set(self.read_languages):
            yield f"roles.trees names '{language}', but the encoder reads {', '.join(self.read_languages)}: remove it"
        if self.lahis and len(self.languages) < (lahis.general_languages or 2):
            yield f"lahis compares {lahis.general_languages or 2} languages or more: add some to languages"
        for block, section in (("analyses", self.analyses), ("lahis", lahis)):
            for key in _PER_LANGUAGE[block]:
                chosen = getattr(section, key)
                for language in set(chosen if isinstance(chosen, list) else []) - set(self.languages):
                    yield f"{block}.{key} names '{language}': add it to languages, or remove it there"

    def _prompt_faults(self) -> Iterator[str]:
        # Where the task has no prompt of its own, prompts are for the language-head experiments' questions.
        fields = self.task_row.prompt_fields or QUESTION_ANSWERING.prompt_fields
        for language, prompt in self.generation.prompts.items():
            for field in fields:
                if field not in prompt:
                    yield f"generation.prompts.{language} lacks {field}: add it where that text belongs"

    def languages_for(self, analysis: str) -> list[str]:
        """For a key of `analyses` or `lahis`. Steering is away from the source language, so it leaves that one out."""
        chosen = getattr(self.lahis if analysis in _PER_LANGUAGE["lahis"] else self.analyses, analysis, False)
        languages = chosen if isinstance(chosen, list) else self.languages if chosen else []
        is_steering = analysis in ("off_target", "conflict")
        return [language for language in languages if not (is_steering and language == self.source_language)]

    def settings_of(self, method: str) -> Any:
        """The method's block of the config, or None if it has none."""
        row = METHODS[method]
        return attrgetter(row.settings_key or method)(self) if row.settings else None

    @property
    def trained_options(self) -> list[str]:
        """The finished masks whose block the config has. Each is a job of its own."""
        rows = {name: row for name, row in METHODS.items() if row.gives == "mask" and not row.has_own_rule}
        return [name for name, row in rows.items() if row.settings and self.settings_of(name)]

    @property
    def quick_options(self) -> list[str]:
        """The finished masks that have no block of the config, and suit this study."""
        rows = {name: row for name, row in METHODS.items() if row.gives == "mask" and not row.settings}
        return [name for name, row in rows.items() if self.task in row.tasks and row.builds_on in (None, *self.methods)]

    @property
    def task_row(self) -> Task:
        return TASKS[self.task]

    @property
    def read_languages(self) -> list[str]:
        """The languages that the encoder sees."""
        return [self.source_language] if self.task_row.translates else self.languages

    @property
    def training_languages(self) -> list[str]:
        """Those whose training data the study reads."""
        if not (self.finetune or self.l0):
            return []
        return self.languages if self.task_row.translates else [self.source_language]

    @property
    def transfers(self) -> bool:
        """Whether languages without labels are offered a mask from the others."""
        return bool(self.unlabelled_languages) and "shapley" in self.methods

    @property
    def pools(self) -> bool:
        """Whether the languages' Shapley values are combined."""
        return self.transfers or any(METHODS[method].pools for method in self.methods)

    @property
    def compares_methods(self) -> bool:
        """LAHIS's agreement with Shapley is always reported."""
        return self.analyses.comparison or {"lahis", "shapley"} <= set(self.methods)

    @property
    def generates(self) -> bool:
        return self.task_row.generates

    @property
    def main_method(self) -> str:
        """The method whose masks get a verdict."""
        return "shapley" if "shapley" in self.methods or not self.methods else self.methods[0]

    @property
    def plain_monte_carlo(self) -> Shapley:
        """The settings behind the paper's Monte Carlo curve."""
        count, precision = self.analyses.curve_permutations or 2, self.shapley.precision
        return Shapley(estimator="permutation", truncation=0, bandit=False, permutations=count, precision=precision)

    def encoding(self, language: str, task: str | None = None) -> Encoding:
        """`task` differs from the study's for the questions of a language-modelling study."""
        task, generation = task or self.task, self.generation
        length = self.max_length if task == self.task else None
        if not TASKS[task].prompt_fields:
            return Encoding(
                task=task, max_length=length, label_piece=self.label_piece, balanced=self.metric == "macro_f1"
            )
        return Encoding(
            task=task,
            max_length=length,
            language=language,
            source_language=self.source_language,
            prompt=generation.prompts.get(language, generation.prompts.get("default")),
            **generation.model_dump(exclude={"prompts"}),
        )
