"""Tiny random decoders and encoder-decoders, and a decoder with planted language heads."""

import copy
import json

import numpy as np
import tiny
import torch
import transformers

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.engines.loading import game_of
from headprune.models.corpus import Corpus

# Two key-value heads serve four query heads, whose width is not 32 / 4.
_LLAMA = tiny.SIZES | {"num_key_value_heads": 2, "head_dim": 6, "max_position_embeddings": 256}
_T5 = {"d_model": 32, "d_kv": 6, "d_ff": 48, "num_layers": 2, "num_decoder_layers": 2, "num_heads": 4}
_BART = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 3, "max_position_embeddings": 128} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("attention_heads", 4), ("ffn_dim", 48))
}
_IDS = {"vocab_size": len(tiny.TOKENS), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
_VISION = tiny.SIZES | {"num_hidden_layers": 1, "image_size": 16, "patch_size": 4}


def _paths(*stacks):
    return [pattern.format(layer) for pattern, layers in stacks for layer in range(layers)]


_LLAMA_PATHS = _paths(("model.layers.{}.self_attn.o_proj", 3))
_T5_PATHS = _paths(
    ("encoder.block.{}.layer.0.SelfAttention.o", 2),
    ("decoder.block.{}.layer.0.SelfAttention.o", 2),
    ("decoder.block.{}.layer.1.EncDecAttention.o", 2),
)
_BART_PATHS = _paths(
    ("model.encoder.layers.{}.self_attn.out_proj", 2),
    ("model.decoder.layers.{}.self_attn.out_proj", 3),
    ("model.decoder.layers.{}.encoder_attn.out_proj", 3),
)
# model type: (config, the output projection behind each row of the gates)
DECODERS = {
    **dict.fromkeys(
        ("llama", "mistral", "qwen2", "qwen3", "cohere", "gemma", "gemma2", "gemma3_text"), (_LLAMA, _LLAMA_PATHS)
    ),
    **dict.fromkeys(("phi3", "olmo2", "granite", "smollm3"), (tiny.SIZES | {"num_key_value_heads": 2}, _LLAMA_PATHS)),
    "mixtral": (_LLAMA | {"num_local_experts": 3}, _LLAMA_PATHS),
    "qwen3_moe": (_LLAMA | {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 16}, _LLAMA_PATHS),
    "gemma3": (
        {"text_config": _LLAMA | _IDS, "vision_config": _VISION, "mm_tokens_per_image": 4},
        _paths(("model.language_model.layers.{}.self_attn.o_proj", 3)),
    ),
    "gpt_neox": (tiny.SIZES, _paths(("gpt_neox.layers.{}.attention.dense", 3))),
    "bloom": ({"hidden_size": 32, "n_layer": 3, "n_head": 4}, _paths(("transformer.h.{}.self_attention.dense", 3))),
    "xglm": (
        {"d_model": 32, "num_layers": 3, "attention_heads": 4, "ffn_dim": 48},
        _paths(("model.layers.{}.self_attn.out_proj", 3)),
    ),
    "cohere2": (tiny.SIZES | {"num_key_value_heads": 2}, _LLAMA_PATHS),
    "gpt2": ({"n_embd": 32, "n_layer": 3, "n_head": 4}, _paths(("transformer.h.{}.attn.c_proj", 3))),
}
TRANSLATORS = {
    **dict.fromkeys(("t5", "mt5"), (_T5 | {"decoder_start_token_id": 1}, _T5_PATHS)),
    **dict.fromkeys(("marian", "bart", "mbart", "m2m_100"), (_BART | {"decoder_start_token_id": 2}, _BART_PATHS)),
}
ARCHITECTURES = DECODERS | TRANSLATORS
LANGUAGES = {"en": tiny.WORDS[:10], "de": tiny.WORDS[10:20], "es": tiny.WORDS[20:]}
LANGUAGE_HEADS, GENERAL_HEAD = {"en": (0, 1), "de": (1, 3), "es": (2, 0)}, (1, 0)


def model(name, seed=0, auto=None, **changes):
    config = transformers.AutoConfig.for_model(name, **(ARCHITECTURES[name][0] | _IDS | changes))
    torch.manual_seed(seed)
    auto = auto or (transformers.AutoModelForCausalLM if name in DECODERS else transformers.AutoModelForSeq2SeqLM)
    return tiny.scrambled(auto.from_config(config))


def random_gates(name, seed=0):
    return np.random.default_rng(seed).choice([0, 1, 1, 3], (len(ARCHITECTURES[name][1]), tiny.HEADS)).astype("f4")


def with_scaled_columns(original, gates):
    edited, name = copy.deepcopy(original), original.config.model_type
    for path, row in zip(ARCHITECTURES[name][1], gates, strict=True):
        weight = edited.get_submodule(path).weight.data
        for columns, gate in zip(weight.chunk(tiny.HEADS, dim=0 if name == "gpt2" else 1), row, strict=True):
            columns *= float(gate)
    return edited


def sentences(count, words=tiny.WORDS, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, random.integers(4, 14))) for _ in range(count)]


def examples(name, count, seed=0):
    texts, targets = sentences(count, seed=seed), sentences(count, seed=seed + 1)
    return [
        Example((text,), () if name in DECODERS else (target,)) for text, target in zip(texts, targets, strict=True)
    ]


def game(stock, items, task=None, encoding=None, **options):
    task = task or ("translation" if stock.config.is_encoder_decoder else "language_modeling")
    corpus = Corpus(stock, tiny.tokenizer(), items, Encoding(task=task, **(encoding or {})))
    return game_of(stock, corpus, torch.float32, **options)


def stock_loss(stock, example):
    """The mean loss of one example alone, and its number of predicted tokens."""
    tokens = tiny.tokenizer()(example.texts[0], return_tensors="pt")["input_ids"]
    if not example.labels:
        return stock(tokens[:, :-1], labels=tokens[:, :-1]).loss, tokens.shape[1] - 2
    labels = tiny.tokenizer()(example.labels[0], return_tensors="pt")["input_ids"]
    # The first target is a special token that is given, and so not scored.
    logits = stock(tokens, labels=labels).logits
    return torch.nn.functional.cross_entropy(logits[0, 1:], labels[0, 1:]), labels.shape[1] - 1


def planted_decoder():
    """One head makes words and numbers likely. Each language has one that sees its words and predicts more."""
    planted = model("llama", num_key_value_heads=4, head_dim=8, tie_word_embeddings=False)
    for name, weight in planted.named_parameters():
        weight.fill_(1) if "norm" in name else weight.mul_(0.1)
    embeddings = planted.model.embed_tokens.weight
    embeddings[:, 0] = 1
    jobs = {GENERAL_HEAD: ["▁", "<unk>", *(f"▁{word}" for word in tiny.WORDS)]}
    jobs |= {LANGUAGE_HEADS[code]: [f"▁{word}" for word in words] for code, words in LANGUAGES.items()}
    for seen, ((layer, head), tokens) in enumerate(jobs.items()):
        ids, written = list(map(tiny.TOKENS.index, tokens)), 8 + seen
        embeddings[ids, seen] = 1
        attention = planted.model.layers[layer].self_attn
        attention.v_proj.weight[head * 8, seen] = 1
        attention.o_proj.weight[written, head * 8] = 0.1
        planted.lm_head.weight[ids, written] = 0.6 if seen else 0.4
    return planted


def write_squad(path, language, paragraphs):
    """Parallel across languages. Each paragraph holds two numbers, which its two questions ask for."""
    listed = []
    for index, text in enumerate(sentences(paragraphs, LANGUAGES[language])):
        numbers = [str(100 + index), str(1900 + index)]
        asked = sentences(2, LANGUAGES[language], seed=index)
        qas = [{"question": each, "answers": [{"text": number}]} for each, number in zip(asked, numbers, strict=True)]
        listed.append({"context": f"{text} {numbers[0]} {text} {numbers[1]}", "qas": qas})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"data": [{"paragraphs": listed}]}), encoding="utf-8")
    return path
