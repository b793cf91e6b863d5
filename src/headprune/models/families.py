"""Where each supported model type keeps its parts. A new family is a new row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from headprune.artifacts.heads import StackName
from headprune.errors import InputError
from headprune.tasks.task import Kind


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
    relative_positions: bool = False
    """Whether attention has DeBERTa's position terms. Such layers cannot be cut down."""


@dataclass(frozen=True)
class Stack:
    """One kind of attention, through all the layers that have it."""

    name: StackName
    layers: str
    """Path from the base model to the list of layers."""
    output_projection: str
    """Path from a layer to the projection that mixes its heads' outputs."""


@dataclass(frozen=True)
class Family:
    stacks: tuple[Stack, ...]
    block: Block | None = None
    """Without it, the family runs on the hook path alone."""
    positions_follow_padding: bool = False
    """RoBERTa counts positions from the padding id + 1, so 512 of its 514 are usable."""

    @property
    def kind(self) -> Kind:
        if len(self.stacks) > 1:
            return "encoder-decoder"
        return "encoder" if self.stacks[0].name == "encoder" else "decoder"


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
    relative_positions=True,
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

_BERT = (Stack("encoder", "encoder.layer", "attention.output.dense"),)
_ROBERTA = Family(_BERT, _ROBERTA_BLOCK, positions_follow_padding=True)
_LLAMA = Family((Stack("decoder", "layers", "self_attn.o_proj"),))
_T5 = Family(
    (
        Stack("encoder", "encoder.block", "layer.0.SelfAttention.o"),
        Stack("decoder", "decoder.block", "layer.0.SelfAttention.o"),
        Stack("cross", "decoder.block", "layer.1.EncDecAttention.o"),
    )
)
_BART = Family(
    (
        Stack("encoder", "encoder.layers", "self_attn.out_proj"),
        Stack("decoder", "decoder.layers", "self_attn.out_proj"),
        Stack("cross", "decoder.layers", "encoder_attn.out_proj"),
    )
)

FAMILIES = {
    "bert": Family(_BERT, _BERT_BLOCK),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "distilbert": Family((Stack("encoder", "transformer.layer", "attention.out_lin"),), _DISTILBERT_BLOCK),
    "deberta-v2": Family(_BERT, _DEBERTA_BLOCK),
    **dict.fromkeys(
        ("llama", "mistral", "qwen2", "qwen3", "cohere", "cohere2", "gemma", "gemma2", "gemma3_text"), _LLAMA
    ),
    "gpt2": Family((Stack("decoder", "h", "attn.c_proj"),)),
    **dict.fromkeys(("t5", "mt5"), _T5),
    **dict.fromkeys(("marian", "bart", "mbart"), _BART),
}


def family_of(model_type: str | None) -> Family:
    """The row for a config's `model_type`. Any other architecture is refused by name."""
    if model_type not in FAMILIES:
        raise InputError(
            f"headprune cannot gate the heads of the architecture '{model_type}'. "
            f"Use a model of one of these types: {', '.join(FAMILIES)}."
        )
    return FAMILIES[model_type]


def block_to_cut(model_type: str | None) -> Block:
    """The parts of a layer whose heads and neurons can be removed. Any other family is refused by name."""
    able = {name: row.block for name, row in FAMILIES.items() if row.block and not row.block.relative_positions}
    if model_type not in able:
        raise InputError(
            f"headprune cannot remove heads and neurons from the architecture '{model_type}', only from "
            f"{', '.join(able)}. Leave compact out, and use masks or the target `export`."
        )
    return able[model_type]
