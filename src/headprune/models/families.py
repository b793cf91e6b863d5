"""Where each supported model type keeps its parts. A new family is a new row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from headprune.artifacts.heads import StackName
from headprune.errors import InputError
from headprune.tasks.task import Kind


@dataclass(frozen=True)
class Block:
    """The attention or the feed-forward half of an encoder's layer. Paths are relative to the layer."""

    module: str
    """What the layer calls on its states."""
    inputs: tuple[str, ...]
    """The linear layers whose outputs belong to the heads or neurons. A checkpoint may lack the last ones."""
    output: str
    """The linear layer that mixes the heads or neurons."""
    norm: str


@dataclass(frozen=True)
class Layer:
    """An encoder layer's parts, for compact models and the packed engine."""

    attention: Block
    feed_forward: Block
    read_text: Callable[[Any, Any], Any] | None
    """(model, first token's state as [examples, 1, hidden]) → logits, for text classification."""
    activation_key: str = "hidden_act"
    input_projection: str | None = None
    """Path from the base model to a layer that widens the embeddings, where the model has one."""
    relative_positions: bool = False
    """Whether attention has DeBERTa's position terms."""
    is_pre_norm: bool = False
    """Whether a block normalises its input, and not its sum with it. The packed engine does not run such layers."""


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
    layer: Layer | None = None
    """Without it, the family has no compact models, and runs by its stock forward pass."""
    positions_follow_padding: bool = False
    """RoBERTa counts positions from the padding id + 1, so 512 of its 514 are usable."""
    has_relevance_rules: bool = False
    """Whether LRP knows all of its non-linear parts."""
    is_declared: bool = False
    """Whether a user named its parts. Nothing else is then assumed of its layers."""

    @property
    def kind(self) -> Kind:
        if len(self.stacks) > 1:
            return "encoder-decoder"
        return "encoder" if self.stacks[0].name == "encoder" else "decoder"


_BERT_LAYER = Layer(
    Block(
        "attention.self",
        ("attention.self.query", "attention.self.key", "attention.self.value"),
        "attention.output.dense",
        "attention.output.LayerNorm",
    ),
    Block("intermediate", ("intermediate.dense",), "output.dense", "output.LayerNorm"),
    read_text=lambda model, first: model.classifier(model.base_model.pooler(first)),
)
_ROBERTA_LAYER = replace(_BERT_LAYER, read_text=lambda model, first: model.classifier(first))
_DEBERTA_INPUTS = tuple(f"attention.self.{name}_proj" for name in ("query", "key", "value", "pos_query", "pos_key"))
_DEBERTA_LAYER = replace(
    _BERT_LAYER,
    attention=replace(_BERT_LAYER.attention, inputs=_DEBERTA_INPUTS),
    read_text=lambda model, first: model.classifier(model.pooler(first)),
    relative_positions=True,
)
_DISTILBERT_LAYER = Layer(
    Block("attention", ("attention.q_lin", "attention.k_lin", "attention.v_lin"), "attention.out_lin", "sa_layer_norm"),
    Block("ffn", ("ffn.lin1",), "ffn.lin2", "output_layer_norm"),
    read_text=lambda model, first: model.classifier(model.pre_classifier(first[:, 0]).relu()),
    activation_key="activation",
)
_MODERNBERT_LAYER = Layer(
    Block("attn", ("attn.Wqkv",), "attn.Wo", "attn_norm"),
    Block("mlp", ("mlp.Wi",), "mlp.Wo", "mlp_norm"),
    read_text=None,
    is_pre_norm=True,
)


def _encoder(stack: Stack, layer: Layer | None = None, **more: bool) -> Family:
    return Family((stack,), layer, has_relevance_rules=True, **more)


def _decoder(layers: str, output_projection: str) -> Family:
    return Family((Stack("decoder", layers, output_projection),))


_BERT = Stack("encoder", "encoder.layer", "attention.output.dense")
_ROBERTA = _encoder(_BERT, _ROBERTA_LAYER, positions_follow_padding=True)
_T5 = Family(
    (
        Stack("encoder", "encoder.block", "layer.0.SelfAttention.o"),
        Stack("decoder", "decoder.block", "layer.0.SelfAttention.o"),
        Stack("cross", "decoder.block", "layer.1.EncDecAttention.o"),
    ),
    has_relevance_rules=True,
)
_BART = Family(
    (
        Stack("encoder", "encoder.layers", "self_attn.out_proj"),
        Stack("decoder", "decoder.layers", "self_attn.out_proj"),
        Stack("cross", "decoder.layers", "encoder_attn.out_proj"),
    ),
    has_relevance_rules=True,
)

_LLAMA_LIKE = (
    "llama",
    "mistral",
    "mixtral",
    "qwen2",
    "qwen3",
    "qwen3_moe",
    "cohere",
    "cohere2",
    "gemma",
    "gemma2",
    "gemma3_text",
    "phi3",
    "olmo2",
    "granite",
    "smollm3",
)

FAMILIES = {
    "bert": _encoder(_BERT, _BERT_LAYER),
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), _ROBERTA),
    "distilbert": _encoder(Stack("encoder", "transformer.layer", "attention.out_lin"), _DISTILBERT_LAYER),
    "electra": _encoder(_BERT, replace(_ROBERTA_LAYER, input_projection="embeddings_project")),
    "rembert": _encoder(_BERT, replace(_BERT_LAYER, input_projection="encoder.embedding_hidden_mapping_in")),
    "deberta-v2": _encoder(_BERT, _DEBERTA_LAYER),
    "xlm-roberta-xl": _encoder(_BERT, positions_follow_padding=True),
    "mpnet": _encoder(Stack("encoder", "encoder.layer", "attention.attn.o"), positions_follow_padding=True),
    "modernbert": Family((Stack("encoder", "layers", "attn.Wo"),), _MODERNBERT_LAYER),
    "eurobert": Family((Stack("encoder", "layers", "self_attn.o_proj"),)),
    **dict.fromkeys(_LLAMA_LIKE, _decoder("layers", "self_attn.o_proj")),
    "gemma3": _decoder("language_model.layers", "self_attn.o_proj"),
    "gpt2": _decoder("h", "attn.c_proj"),
    "gpt_neox": _decoder("layers", "attention.dense"),
    "bloom": _decoder("h", "self_attention.dense"),
    "xglm": _decoder("layers", "self_attn.out_proj"),
    **dict.fromkeys(("t5", "mt5"), _T5),
    **dict.fromkeys(("marian", "bart", "mbart", "m2m_100"), _BART),
}
# The rows that users have named in this process.
DECLARED: dict[str, Family] = {}


def family_of(model_type: str | None) -> Family:
    """The row for a config's `model_type`. Any other architecture is refused by name."""
    if family := FAMILIES.get(str(model_type)) or DECLARED.get(str(model_type)):
        return family
    raise InputError(
        f"headprune does not know where the architecture '{model_type}' keeps its heads. Name its layers and output "
        "projection under the config key `architecture`, or with headprune.declare_architecture. "
        f"These types need neither: {', '.join(FAMILIES)}."
    )


def check_relevance_rules(model_type: str | None) -> None:
    if not family_of(model_type).has_relevance_rules:
        raise InputError(f"The method lrp has no rules for the architecture '{model_type}'. Use another method.")


def can_be_cut(config: Mapping[str, Any]) -> bool:
    """Whether heads and neurons can be removed from the model whose config.json this is."""
    family = FAMILIES.get(config["model_type"])
    return bool(family and family.layer and not config.get("conv_kernel_size") and not config.get("is_decoder"))


def layer_parts(config: Any) -> Layer:
    """The parts of the layers of a model with this config. One whose heads and neurons cannot be removed is refused."""
    layer = family_of(config.model_type).layer
    if layer and can_be_cut(vars(config) | {"model_type": config.model_type}):
        return layer
    able = ", ".join(name for name, row in FAMILIES.items() if row.layer)
    raise InputError(
        f"headprune cannot remove heads and neurons from this '{config.model_type}' model, only from encoders without "
        f"a convolution layer, of the types {able}. Leave compact out, and use masks or the target `export`."
    )
