"""The option `finetune`: a short training of the weights on the dev subset, of which only the changed ones are kept."""

import logging

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from headprune.artifacts.masks import Mask, open_mask
from headprune.config.blocks import DevFinetune, Finetune
from headprune.data.subsets import hold_out
from headprune.engines.features import masked_answers
from headprune.engines.fidelity import foreign_part
from headprune.engines.method_input import Fitted, MethodInput
from headprune.models.anatomy import text_config
from headprune.models.hooks import private_copy
from headprune.training.finetuning import finetune
from headprune.training.rare_labels import with_made_up

BATCH = 16
# A learning rate times the hidden size, since a wider model takes smaller steps.
RATE_ON_LABELS = 0.04
# XLM-R large has 303 million outside its embeddings. Far more would not be a cheap option.
_MOST_WEIGHTS = 400_000_000

log = logging.getLogger(__name__)


def dev_finetune(given: MethodInput) -> Fitted:
    """Tunes on three quarters of the examples, and answers the rest. A model that is too large gives no answers."""
    game, mask = given.game, open_mask(given.game.identity)
    settings: DevFinetune = given.settings
    names = _tunable(game.model)
    is_large = sum(game.model.get_parameter(name).numel() for name in names) > _MOST_WEIGHTS
    if fault := "it is too large for that to be cheap" if is_large else foreign_part(game.model):
        log.warning("Notice: the model is not fine-tuned on dev data, because %s.", fault)
        return Fitted(mask)
    training, held_out = hold_out(game.groups, given.seed)
    corpus = game.corpus.of_items(with_made_up(game.model, game.corpus, training, given.seed))
    model = trainable_copy(game.model, names)
    schedule = Finetune(
        steps=settings.steps,
        batch_size=BATCH,
        learning_rate=settings.learning_rate or RATE_ON_LABELS / text_config(model).hidden_size,
        warmup=0.1,
        precision="bf16" if game.dtype == torch.bfloat16 else "fp32",
    )
    finetune(model, corpus, schedule, given.seed, given.state)
    weights = {name: model.get_parameter(name).cpu().numpy().astype(np.float16) for name in names}
    mask = Mask(mask.gates, mask.model, weights=weights)
    return Fitted(mask, masked_answers(game, [mask], held_out)[0])


def trainable_copy(model: PreTrainedModel, names: list[str]) -> PreTrainedModel:
    """A copy in fp32 in which the weights of these names learn. The others share their memory with the original's."""
    own = private_copy(model).float().requires_grad_(False)
    for name in names:
        weight = own.get_parameter(name)
        weight.data = weight.data.clone()
        weight.requires_grad_().grad = None
    return own


def _tunable(model: PreTrainedModel) -> list[str]:
    """The weights of the linear layers and normalisations above the embeddings."""
    frozen = set(getattr(model.base_model, "embeddings", model.get_input_embeddings()).modules())
    leaves = {name: each for name, each in model.named_modules() if not list(each.children()) and each not in frozen}
    tuned = {name: each for name, each in leaves.items() if not isinstance(each, nn.Embedding)}
    return [f"{name}.{key}" for name, each in tuned.items() for key, _ in each.named_parameters()]
