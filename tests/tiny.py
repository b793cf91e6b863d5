"""Tiny random models, and data whose labels make one of their heads harmful."""

import copy
import functools
import string

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from headprune.artifacts.examples import Example
from headprune.artifacts.masks import Mask, OutputChange
from headprune.config.blocks import Encoding
from headprune.engines.model_game import ModelGame
from headprune.models.anatomy import identity_of, weight_fingerprints
from headprune.models.corpus import Corpus

TAGGING, TEXTS = "token_classification", "text_classification"
LABELS = ["NOUN", "VERB", "ADJ"]
LAYERS, HEADS, WIDTH = 3, 4, 8
SIZES = {
    "hidden_size": HEADS * WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "intermediate_size": 48,
}
RELATIVE = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "pooler_hidden_size": 32,
}
SPECIAL = {"bos_token_id": 0, "cls_token_id": 0, "eos_token_id": 2, "sep_token_id": 2}
# name: (model type, config, the output projection of layer {})
ARCHITECTURES = {
    "bert": ("bert", SIZES, "bert.encoder.layer.{}.attention.output.dense"),
    "roberta": ("roberta", SIZES | {"type_vocab_size": 1}, "roberta.encoder.layer.{}.attention.output.dense"),
    "xlm-roberta": ("xlm-roberta", SIZES | {"hidden_act": "relu"}, "roberta.encoder.layer.{}.attention.output.dense"),
    "distilbert": (
        "distilbert",
        {"dim": 32, "n_layers": LAYERS, "n_heads": HEADS, "hidden_dim": 48},
        "distilbert.transformer.layer.{}.attention.out_lin",
    ),
    "camembert": ("camembert", SIZES, "roberta.encoder.layer.{}.attention.output.dense"),
    "electra": ("electra", SIZES | {"embedding_size": 16}, "electra.encoder.layer.{}.attention.output.dense"),
    "rembert": ("rembert", SIZES | {"input_embedding_size": 16}, "rembert.encoder.layer.{}.attention.output.dense"),
    "xlm-roberta-xl": ("xlm-roberta-xl", SIZES, "roberta.encoder.layer.{}.attention.output.dense"),
    "mpnet": ("mpnet", SIZES, "mpnet.encoder.layer.{}.attention.attn.o"),
    "modernbert": ("modernbert", SIZES | SPECIAL | {"local_attention": 4}, "model.layers.{}.attn.Wo"),
    "eurobert": ("eurobert", SIZES | SPECIAL | {"mask_token_id": 3}, "model.layers.{}.self_attn.o_proj"),
    "deberta-v3": (
        "deberta-v2",
        SIZES | RELATIVE | {"position_buckets": 8, "share_att_key": True, "norm_rel_ebd": "layer_norm"},
        "deberta.encoder.layer.{}.attention.output.dense",
    ),
    "deberta-v2": (
        "deberta-v2",
        SIZES | RELATIVE | {"max_relative_positions": 6},
        "deberta.encoder.layer.{}.attention.output.dense",
    ),
    "deberta-v2-conv": (
        "deberta-v2",
        SIZES | RELATIVE | {"conv_kernel_size": 3},
        "deberta.encoder.layer.{}.attention.output.dense",
    ),
}
HOOKED = ["xlm-roberta-xl", "mpnet", "modernbert", "eurobert", "deberta-v2-conv"]
CUTTABLE = [name for name in ARCHITECTURES if name not in HOOKED or name == "modernbert"]
WORDS = [first + second for first in "bdklmn" for second in "aeiou"]
TOKENS = [
    "<s>",
    "<pad>",
    "</s>",
    "<unk>",
    "▁",
    *(f"▁{word}" for word in WORDS),
    *string.ascii_lowercase,
    *"<>/&=一二三",
]


@functools.cache
def tokenizer():
    """Known words are one token; anything else starts with a bare marker. A zero-width space gives no token."""
    core = Tokenizer(models.Unigram([(token, -1.0) for token in TOKENS], unk_id=3))
    core.normalizer = normalizers.Replace("\u200b", "")
    core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    core.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **special)


def model(architecture="bert", task=TAGGING, seed=0):
    model_type, sizes, _ = ARCHITECTURES[architecture]
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(TOKENS),
        pad_token_id=1,
        max_position_embeddings=66,
        id2label=dict(enumerate(LABELS)),
        **sizes,
    )
    auto = (
        transformers.AutoModelForTokenClassification
        if task == TAGGING
        else transformers.AutoModelForSequenceClassification
    )
    torch.manual_seed(seed)
    return scrambled(auto.from_config(config))


def scrambled(built):
    """Fresh biases are zero and fresh weights tiny, which would hide most mistakes."""
    built.eval().requires_grad_(False)
    for name, weight in built.named_parameters():
        is_scale = "norm" in name.lower() and weight.ndim == 1 and name.endswith("weight")
        weight.normal_(1.0 if is_scale else 0.0, 0.2 if weight.ndim == 2 else 0.05)
    return built


def with_scaled_columns(original, gates, architecture="bert"):
    """The independent answer: a copy whose output projections have each head's columns times its gate."""
    edited = copy.deepcopy(original)
    for (layer, head), gate in np.ndenumerate(gates):
        projection = edited.get_submodule(ARCHITECTURES[architecture][2].format(layer))
        projection.weight.data[:, head * WIDTH : (head + 1) * WIDTH] *= float(gate)
    return edited


def full_mask(stock):
    """Scales on heads and neurons and a changed output layer. Layer 0 has no head left, and layer 1 no neuron."""
    random = np.random.default_rng(0)
    gates, neurons = (random.choice([0, 0.5, 1.7], (LAYERS, count)).astype("f4") for count in (HEADS, 48))
    gates[0], neurons[1] = 0, 0
    weight, bias = random.normal(0, 0.1, (3, 32)).astype("f4"), random.normal(0, 1, 3).astype("f4")
    change = OutputChange(bias, weight, weight_fingerprints(last_layer(stock).weight))
    return Mask(gates, identity_of(stock), neurons=neurons, output=change)


def last_layer(stock):
    return getattr(stock.classifier, "out_proj", stock.classifier)


def with_edited_weights(original, mask, architecture="bert"):
    """The independent answer for a whole mask."""
    edited = with_scaled_columns(original, mask.gates, architecture)
    mixers = [module for module in edited.modules() if getattr(module, "in_features", 0) == 48]
    for mixer, gates in zip(mixers, np.ones((LAYERS, 48)) if mask.neurons is None else mask.neurons, strict=True):
        mixer.weight.data *= torch.tensor(gates, dtype=torch.float32)
    if mask.output:
        last_layer(edited).bias.data += torch.tensor(mask.output.bias)
        last_layer(edited).weight.data += 0 if mask.output.weight is None else torch.tensor(mask.output.weight)
    return edited


def stock_accuracy(stock, items, task=TAGGING):
    said = [LABELS[index] for item in items for index in stock_logits(stock, item, task).argmax(-1)]
    return np.mean(np.array(said) == [label for item in items for label in item.labels])


def gates_with(*heads, gate=0.0):
    gates = np.ones((LAYERS, HEADS), np.float32)
    for head in heads:
        gates[head] = gate
    return gates


def examples(count, task=TAGGING, seed=0):
    random = np.random.default_rng(seed)

    def words():
        return [str(word) for word in random.choice([*WORDS, "xy", "一二"], random.integers(3, 12))]

    made = []
    for _ in range(count):
        texts = words() if task == TAGGING else [" ".join(words()), " ".join(words())]
        labels = random.choice(LABELS, len(texts) if task == TAGGING else 1)
        made.append(Example(tuple(texts), tuple(map(str, labels))))
    return made


def stock_logits(stock, example, task=TAGGING):
    """One example alone through Transformers, read at each word's first token."""
    if task == TEXTS:
        inputs = tokenizer()(*example.texts, return_tensors="pt")
        return stock(**inputs).logits
    inputs = tokenizer()(list(example.texts), is_split_into_words=True, return_tensors="pt")
    return stock(**inputs).logits[0, [inputs.word_to_tokens(word).start for word in range(len(example.texts))]]


def planted_model(*heads):
    """A confident model with quiet heads, except these: each pushes every word towards a label of its own."""
    planted = with_scaled_columns(model(), np.full((LAYERS, HEADS), 0.15))
    planted.bert.embeddings.word_embeddings.weight *= 4
    planted.classifier.weight *= 2
    for layer in planted.bert.encoder.layer:
        layer.output.dense.weight *= 0.2
    for label, (layer, head) in enumerate(heads):
        attention, columns = planted.bert.encoder.layer[layer].attention, slice(head * WIDTH, (head + 1) * WIDTH)
        attention.self.value.weight[columns], attention.self.value.bias[columns] = 0, 1
        push = planted.classifier.weight[label]
        attention.output.dense.weight[:, columns] = (1.2 * push / push.norm() / WIDTH)[:, None]
    return planted


def harmed_by(head, planted, count, seed=0):
    """Sentences tagged by the model with `head` closed, so that closing it is exactly right."""
    teacher = with_scaled_columns(planted, gates_with(head))
    return [
        Example(example.texts, tuple(LABELS[index] for index in stock_logits(teacher, example).argmax(-1)))
        for example in examples(count, seed=seed)
    ]


def game(stock, items, task=TAGGING, dtype=torch.float32, batch_tokens=None, fast=True, **encoding):
    corpus = Corpus(stock, tokenizer(), items, Encoding(task=task, **encoding))
    return ModelGame(stock, corpus, dtype, batch_tokens, fast=fast)


def save(stock, folder):
    stock.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def write_tagged(path, items):
    path.parent.mkdir(parents=True, exist_ok=True)
    sentences = [
        "".join(f"{word}\t{tag}\n" for word, tag in zip(item.texts, item.labels, strict=True)) for item in items
    ]
    path.write_text("\n".join(sentences), encoding="utf-8")
    return path
