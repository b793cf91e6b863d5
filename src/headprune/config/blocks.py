"""The config's blocks for the main pipeline."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from headprune.config.data import Section

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$", max_length=100)]
LabelPiece = Literal["first", "first_nonblank"]
Precision = Literal["auto", "bf16", "fp32"]
Rule = Literal["best_prefix", "fixed_dev", "negative_upper", "negative_value", "count", "fraction"]


class Architecture(Section):
    """Where a model of an [unknown type](limits.md#models-and-tasks) keeps its heads."""

    layers: str
    """The path from the base model to its list of layers, such as `encoder.layer`."""
    output_projection: str
    """The path from a layer to the linear layer that mixes its heads, such as `attention.output.dense`."""


class Finetune(Section):
    """AdamW on the source language, with a linearly decaying rate."""

    steps: int = Field(default=1000, ge=1)
    """Optimiser steps."""
    learning_rate: float = Field(default=5e-5, gt=0)
    """The highest rate."""
    batch_size: int = Field(default=10, ge=1)
    """Examples per step."""
    warmup: float = Field(default=0.0, ge=0, lt=1)
    """The share of steps over which the rate first rises."""
    freeze_embeddings: bool = True
    """Keep the embeddings fixed, which is faster and leaves other languages' tokens aligned."""
    precision: Precision = "auto"
    """Of the matrix products; weights stay in fp32."""


class Shapley(Section):
    """How Shapley values are estimated."""

    estimator: Literal["smooth", "screened", "guided", "flip", "permutation"] = "smooth"
    """See [methods](methods.md#estimators). It is `screened` for generated text, or if a key of that one is set."""
    truncation: float = Field(default=0.5, ge=0, lt=1)
    """The share of heads that always stays open. 0 gives the plain Shapley value."""
    bandit: bool = True
    """All but `smooth`: stop sampling a head once its sign is settled."""
    samples: int | None = Field(default=None, ge=8)
    """All but `permutation`: the most examples drawn for a head. Null is 512, or 1,024 for text classification."""
    candidates: int | None = Field(default=None, ge=1)
    """`screened`: how many heads get exact marginals, and so may be closed. Null is a third, and at least 24."""
    screen_samples: int = Field(default=1024, ge=8)
    """`screened`: examples drawn for the gradient screen."""
    permutations: int = Field(default=20, ge=2)
    """`permutation`: the most permutations."""
    bounds: Literal["clustered", "bernstein"] = "clustered"
    """`permutation`: the interval in the table. `bernstein` is the paper's."""
    precision: Precision = "auto"
    """Of all work on dev data. `auto` is bf16 where the hardware is fast at it."""
    shards: int = Field(default=1, ge=1)
    """All but `smooth`: jobs that share one language's sampling. The table does not depend on it."""

    def candidate_count(self, heads: int) -> int:
        """How many of a model's heads get exact marginals after the screen."""
        return self.candidates or max(24, math.ceil(heads / 3))

    def as_used(self) -> Self:
        """With the defaults of the keys that the estimator never reads, so that changing those reruns nothing."""
        unused = {"samples"} if self.estimator == "permutation" else {"permutations", "bounds"}
        unused |= set() if self.estimator == "screened" else {"candidates", "screen_samples"}
        unused |= {"bandit", "shards"} if self.estimator == "smooth" else set()
        return self.model_copy(update={key: type(self).model_fields[key].default for key in unused})


class Selection(Section):
    """Which heads a mask closes."""

    rule: Rule = "best_prefix"
    """See [methods](methods.md#selection). Follows from `count` or `fraction` when one is given."""
    count: int | None = Field(default=None, ge=0)
    """Close this many heads."""
    fraction: float | None = Field(default=None, ge=0, le=1)
    """Close this share of all heads."""

    @model_validator(mode="before")
    @classmethod
    def _rule_follows_size(cls, given: object) -> object:
        if isinstance(given, dict) and "rule" not in given:
            for size in ("count", "fraction"):
                if given.get(size) is not None:
                    return {**given, "rule": size}
        return given

    @model_validator(mode="after")
    def _size_matches_rule(self) -> Self:
        for size in ("count", "fraction"):
            if self.rule == size and getattr(self, size) is None:
                raise ValueError(f"the rule '{size}' needs selection.{size}")
            if self.rule != size and getattr(self, size) is not None:
                raise ValueError(f"the rule '{self.rule}' would ignore selection.{size}: remove one of them")
        return self

    @property
    def is_fixed(self) -> bool:
        """Whether the number of closed heads is known without scores."""
        return self.rule in ("count", "fraction")

    def size(self, heads: int) -> int:
        """How many of a model's heads a fixed rule closes."""
        return round(self.fraction * heads) if self.fraction is not None else self.count or 0


class Bootstrap(Section):
    """Intervals and p-values over test examples."""

    resamples: int = Field(default=10_000, ge=100)
    """Bootstrap samples, and swaps of the permutation test. At least the number of languages ÷ alpha."""
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The significance level; intervals cover 1 − alpha."""


class Analyses(Section):
    """Further results for the report. Where a list is allowed, it names the languages; `true` is all."""

    maps: bool = True
    """Layer × head maps of the scores."""
    correlation: bool = True
    """Spearman correlation of the scores between languages."""
    head_types: bool = True
    """Language-agnostic and language-specific heads."""
    zero_shot: bool = False
    """The source language's masks on every language."""
    transfer: bool = False
    """Every language's mask on every language."""
    curves: bool | list[Name] = False
    """Test score as more and more heads are closed, for each method and for plain Monte Carlo."""
    curve_points: int = Field(default=16, ge=2)
    """Numbers of closed heads on a curve."""
    curve_examples: int | None = Field(default=None, ge=2)
    """Test examples behind a curve. Null is all of them."""
    curve_permutations: Annotated[int, Field(ge=2)] | None = 5
    """Permutations for the plain Monte Carlo curve, each about three default Shapley jobs. Null leaves it out."""
    comparison: bool = False
    """Rank correlations between the `methods`, and what each cost."""
    attention: bool = False
    """Attention views of chosen heads, and how often they attend mainly to separators."""
    attention_heads: list[tuple[int, int]] = Field(default=[])
    """The `[layer, head]` pairs to view. Empty picks a helpful head and a harmful one."""
    attention_example: int = Field(default=0, ge=0)
    """Which example of the dev subset to view."""
    stability: bool | list[Name] = False
    """The overlap of masks over three seeds."""
    finetune_control: bool | list[Name] = False
    """Fine-tune on the dev subset instead of pruning, for comparison."""
    control: Finetune = Finetune(steps=100, learning_rate=3e-5, batch_size=16)
    """The control's training; the keys are those of `finetune`."""


class Compute(Section):
    """Where jobs run. Changing these reruns nothing."""

    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`auto` tries CUDA, then MPS, then the CPU."""
    threads: int = Field(default=8, ge=1)
    """The most threads for a job that uses the model."""
    gpus: int = Field(default=1, ge=0)
    """The `gpu` resource of such a job. Use 0 on a cluster without GPUs, and more than 1 with `device_map`."""
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    """Spread a decoder's or an encoder-decoder's layers over all visible GPUs, or over `gpus` if that is 2 or more."""
    gradient_checkpointing: bool = False
    """Recompute such a model's layers in the backward pass: far less memory, for one more forward pass."""
    batch_tokens: int | None = Field(default=None, ge=16)
    """Tokens per batch. When null, it follows from the device and its free memory."""


class Encoding(Section):
    """What decides how examples reach the model and how a head's effect on them is counted."""

    task: str
    max_length: int | None = None
    label_piece: LabelPiece = "first"
    balanced: bool = False
    language: str = ""
    """With the fields below, only for tasks that generate text."""
    source_language: str = ""
    prompt: str | None = None
    chat_template: bool | None = None
    system_prompt: str | None = None
    context_length: int | None = None
    max_new_tokens: int | None = None


class TunedGates(Section):
    """A scale for each head, trained with Adam. See [options](options.md)."""

    steps: int = Field(default=48, ge=1)
    """Optimiser steps, of 8 examples each."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The highest rate."""


class DevFinetune(Section):
    """All weights but the embeddings, tuned on the dev subset. See [options](options.md)."""

    steps: int = Field(default=128, ge=1)
    """Optimiser steps, of 16 examples each."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The highest rate. Null is 0.04 over the hidden size: 5e-5 for a base model."""


class Compact(Section):
    """A smaller model: heads and feed-forward neurons under a budget. See [compact models](compact.md)."""

    flops: list[Annotated[float, Field(gt=0, le=1)]] | None = Field(default=None, min_length=1)
    """The share of the layers' FLOPs to keep, or a list for several models. Null goes as low as `margin` allows."""
    vocabulary: Literal["script", "all"] = "script"
    """Keep only the tokens that the language's scripts need, or every token."""
    steps: int | None = Field(default=None, ge=8)
    """For each budget. Null is 300 of 8 labelled examples, or 1,400 of 24 raw texts; 700 without `flops`."""
    precision: Literal["auto", "fp32", "int8"] = "auto"
    """Of the served file. `auto` is int8, unless that loses over a point on dev data or in agreement."""

    @property
    def budgets(self) -> list[float]:
        """Those that are asked for, or else those to go down."""
        return list(dict.fromkeys(self.flops or (0.25, 0.14, 0.08, 0.04)))

    def schedule(self, has_text: bool) -> tuple[int, int]:
        """The number of steps for each budget, and of examples in each step."""
        if not has_text:
            return self.steps or 300, 8
        return self.steps or (1400 if self.flops else 700), 24

    @field_validator("flops", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return given if given is None or isinstance(given, list) else [given]
