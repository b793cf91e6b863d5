"""The config's blocks for generated text, language heads, head roles and learned gates."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from headprune.config.blocks import Name, Precision
from headprune.config.data import Data, Section

Share = Annotated[float, Field(gt=0, le=1)]


class Generation(Section):
    """Prompts and greedy decoding, for question answering and translation."""

    prompts: dict[str, str] = Field(default={})
    """By language, or under `default`. They hold `{context}` and `{question}`, or `{text}` for translation."""
    chat_template: bool | None = None
    """Wrap a decoder's prompt in its chat template. Null does so if the tokenizer has one."""
    system_prompt: str | None = None
    """The chat's system message. Null leaves it to the template."""
    context_length: int | None = Field(default=None, ge=8)
    """Cut each context to this many tokens that hold the answer. Null cuts only what does not fit."""
    max_new_tokens: int | None = Field(default=None, ge=1)
    """Null is 10 for an answer, and 10 more than twice the source for a translation."""


class SoftMask(Section):
    """Gates trained on the answers' loss, with Adam, one question per step."""

    gates: int = Field(default=20, ge=1)
    """How many of the language's top LAHIS heads are trained."""
    questions: int = Field(default=200, ge=2)
    """Training questions."""
    epochs: int = Field(default=2, ge=1)
    """Passes over them."""
    learning_rate: float = Field(default=0.01, gt=0)
    """Constant."""


class Lahis(Section):
    """[Language heads](language-heads.md) of a decoder. Where a list is allowed, it names the languages."""

    candidates: Share = 0.04
    """The share of all heads, from the top of a language's scores, that are its candidates."""
    general_languages: int | None = Field(default=None, ge=2)
    """A general head is a candidate in this many languages. Null is 4, or all of them if they are fewer."""
    specific: Share = 0.02
    """The share of all heads that a language's specific set holds at most."""
    steered: Share = 0.01
    """The share of all heads, from the top of that set, that steering uses."""
    enhance: float = Field(default=3.0, gt=1)
    """The gate of an enhanced head."""
    off_target: bool | list[Name] = False
    """Whether steering keeps answers in the question's language."""
    conflict: bool | list[Name] = False
    """Which of two conflicting contexts, in the language and in `source_language`, an answer follows."""
    steering_tokens: int = Field(default=32, ge=1)
    """The length of the answers in those two experiments."""
    soft_mask: bool | list[Name] = False
    """Train a soft mask for question answering, and test it."""
    soft_mask_training: SoftMask = SoftMask()
    test_questions: int = Field(default=200, ge=2)
    """The most held-out questions for each of the last three experiments."""
    questions: Data | None = None
    """SQuAD-format data for them, with the keys of `data`. Null is `data` itself."""

    def uses_questions(self) -> bool:
        return bool(self.off_target or self.conflict or self.soft_mask)


class Roles(Section):
    """[Head roles](head-roles.md#roles). Only the syntactic ones need dependency trees."""

    trees: dict[str, str] = Field(default={})
    """For each language that has one, a treebank: its configuration in `hub`, or its file in `folder`."""
    folder: str | None = None
    """A folder of CoNLL-U files. A treebank `en_ewt` there is `en_ewt`, `en_ewt.conllu` or `en_ewt-ud-dev.conllu`."""
    hub: str = "universal-dependencies/universal_dependencies"
    """The Hub data set whose dev splits are read when there is no `folder`."""
    sentences: int = Field(default=1000, ge=2)
    """The most sentences per language. Without trees, they come from the dev subset."""


class L0(Section):
    """[Learned gates](head-roles.md#l0-pruning), on each target of a translation, or else on `source_language`."""

    lambdas: list[Annotated[float, Field(ge=0)]] = Field(default=[0, 0.01, 0.02, 0.05], min_length=1)
    """The loss that an open head costs. 0 is always added, as the yardstick."""
    attention: Literal["encoder", "all"] = "encoder"
    """Gate only the encoder's heads, or also the decoder's self-attention and cross-attention."""
    train_weights: bool = True
    """Train the gated stacks' weights along with the gates."""
    steps: int = Field(default=1000, ge=1)
    """Optimiser steps."""
    batch_size: int = Field(default=16, ge=1)
    """Examples per step."""
    learning_rate: float = Field(default=2e-4, gt=0)
    """The weights' highest rate."""
    gate_learning_rate: float = Field(default=0.2, gt=0)
    """The gates' highest rate."""
    precision: Precision = "auto"
    """Of the matrix products; weights stay in fp32."""

    @field_validator("lambdas")
    @classmethod
    def _from_zero_up(cls, lambdas: list[float]) -> list[float]:
        return sorted({0.0, *lambdas})

    @model_validator(mode="after")
    def _has_a_penalty(self) -> Self:
        if len(self.lambdas) < 2:
            raise ValueError("lambdas needs a value above 0: add one, such as 0.02")
        return self
