"""Where each supported model type keeps its parts. A new family is a new row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from headprune.errors import InputError


@dataclass(frozen=True)
class Block:
    """A post-norm encoder layer's parts, for the packed path. Paths are relative to the layer."""

    query_key_value: tuple[str, str, str]
    attention_norm: str
    expand: str
    contract: str
    output_norm: str
    read_text: Callable[[Any, Any], Any]
    """(model, first token's state as [examples, 1, hidden]) → logits, for text classification."""
    activation_key: str = "hidden_act"


@dataclass(frozen=True)
class Family:
    layers: str
    """Path from the base model to the list of layers."""
    output_projection: str
    """Path from a layer to the projection that mixes its heads' outputs."""
    block: Block | None = None
    """Without it, the family runs on the hook path alone."""
    positions_follow_padding: bool = False
    """RoBERTa counts positions from the padding id + 1, so 512 of its 514 are usable."""


_BERT_BLOCK = Block(
    query_key_value=("attention.self.query", "attention.self.key", "attention.self.value"),
    attention_norm="attention.output.LayerNorm",
    expand="intermediate.dense",
    contract="output.dense",
    output_norm="output.LayerNorm",
    read_text=lambda model, first: model.classifier(model.base_model.pooler(first)),
)
_ROBERTA_BLOCK = replace(_BERT_BLOCK, read_text=lambda model, first: model.classifier(first))
_DEBERTA_BLOCK = replace(
    _BERT_BLOCK,
    query_key_value=("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"),
    read_text=lambda model, first: model.classifier(model.pooler(first)),
)
_DISTILBERT_BLOCK = Block(
    query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    attention_norm="sa_layer_norm",
    expand="ffn.lin1",
    contract="ffn.lin2",
    output_norm="output_layer_norm",
    read_text=lambda model, first: model.classifier(model.pre_classifier(first[:, 0]).relu()),
    activation_key="activation",
)

FAMILIES = {
    "bert": Family("encoder.layer", "attention.output.dense", _BERT_BLOCK),
    "roberta": Family("encoder.layer", "attention.output.dense", _ROBERTA_BLOCK, positions_follow_padding=True),
    "xlm-roberta": Family("encoder.layer", "attention.output.dense", _ROBERTA_BLOCK, positions_follow_padding=True),
    "distilbert": Family("transformer.layer", "attention.out_lin", _DISTILBERT_BLOCK),
    "deberta-v2": Family("encoder.layer", "attention.output.dense", _DEBERTA_BLOCK),
}


def family_of(model_type: str | None) -> Family:
    if model_type not in FAMILIES:
        raise InputError(
            f"headprune cannot gate the heads of the architecture '{model_type}'. "
            f"Use a model of one of these types: {', '.join(FAMILIES)}."
        )
    return FAMILIES[model_type]
