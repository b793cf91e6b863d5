"""Exported models, as ONNX Runtime and AutoTokenizer see them."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import tiny
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

import headprune
from headprune.artifacts.examples import Example
from headprune.config.options import Encoding
from headprune.models.corpus import Corpus
from headprune.shipping.export import export_onnx
from headprune.shipping.runtime import Exported, unknown_share
from headprune.shipping.tokenizer import cut_tokenizer
from headprune.shipping.vocabulary import needed_tokens


def own_tokenizer(**options):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tiny.tokenizer().backend_tokenizer, **tiny.tokenizer().special_tokens_map, **options
    )


def served(folder, *texts):
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*texts, padding=True, return_tensors="np")
    return onnxruntime.InferenceSession(folder / "model.onnx").run(["logits"], dict(inputs))[0]


@pytest.mark.parametrize("architecture", tiny.CUTTABLE)
@pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])
def test_exported_logits_equal_the_gated_models_at_any_size(architecture, task, tmp_path):
    model, folder = tiny.model(architecture, task), tmp_path / "out"
    mask, tokenizer = (
        tiny.full_mask(model),
        own_tokenizer(model_input_names=["input_ids", "token_type_ids", "attention_mask"]),
    )
    # The Han tokens go, and with them none that these texts need.
    export_onnx(tiny.model(architecture, task), tokenizer, mask, Encoding(task=task), ["ba de"], folder)
    for texts in ([["ba"]], [["ba de ki lo " * 9, "mu", "xy bo"], ["na", "de de", "ka"]]):
        inputs = tokenizer(*texts, padding=True, return_tensors="pt")
        with headprune.apply_mask(model, mask):
            expected = model(**inputs).logits
        real = inputs["attention_mask"].bool().numpy() if task == tiny.TAGGING else ...
        np.testing.assert_allclose(served(folder, *texts)[real], expected.numpy()[real], atol=1e-4)
    assert json.loads((folder / "labels.json").read_text())["id2label"] == {"0": "NOUN", "1": "VERB", "2": "ADJ"}


def test_closed_heads_and_neurons_and_other_scripts_are_gone_from_the_file(tmp_path):
    mask = tiny.full_mask(tiny.model())
    export_onnx(tiny.model(), own_tokenizer(), mask, Encoding(task=tiny.TAGGING), ["ba de"], tmp_path / "out")
    matrices = [each for each in onnx.load(tmp_path / "out/model.onnx").graph.initializer if len(each.dims) == 2]
    layers = 4 * 32 * 8 * np.count_nonzero(mask.gates) + 2 * 32 * np.count_nonzero(mask.neurons)
    tokens, positions, segments, labels = len(tiny.TOKENS) - 3, 66, 2, 3
    weights = sum(np.prod(each.dims) for each in matrices if each.data_type == onnx.TensorProto.FLOAT)
    assert weights == layers + 32 * (tokens + positions + segments + labels)
    assert np.isfinite(served(tmp_path / "out", ["一二 كتاب"])).all()


@pytest.mark.parametrize("rounded", [False, True])
def test_embeddings_are_halved_only_when_that_loses_nothing(rounded, tmp_path):
    model = tiny.model()
    table = model.get_input_embeddings().weight
    table.copy_(table.half() if rounded else table)
    export_onnx(model, own_tokenizer(), tiny.full_mask(model), Encoding(task=tiny.TAGGING), ["ba"], tmp_path / "out")
    kinds = {each.data_type for each in onnx.load(tmp_path / "out/model.onnx").graph.initializer}
    assert (onnx.TensorProto.FLOAT16 in kinds) == rounded


def test_a_word_that_the_cut_tokenizer_pushes_past_the_limit_counts_as_wrong(tmp_path):
    model, encoding = tiny.model(), Encoding(task=tiny.TAGGING, max_length=8)
    items = [Example(("ba", "de", "ki", "lo"), ("ADJ",) * 4)]
    mask = headprune.Mask(tiny.gates_with(), tiny.full_mask(model).model)
    export_onnx(tiny.model(), own_tokenizer(), mask, encoding, None, tmp_path / "out")
    own = Corpus(model, tiny.tokenizer(), items, encoding)
    expected = tiny.stock_logits(model, items[0]).argmax(-1).tolist()
    assert Exported(tmp_path / "out", own).answers()[0].tolist() == expected
    shorter = Corpus(model, tiny.tokenizer(), items, encoding.model_copy(update={"max_length": 5}))
    assert Exported(tmp_path / "out", shorter).answers()[0][3] == -1


def test_unknown_tokens_are_counted():
    corpus = Corpus(tiny.model(), tiny.tokenizer(), [Example(("ba", "ж"), ("ADJ", "ADJ"))], Encoding(task=tiny.TAGGING))
    assert unknown_share(corpus) == 1 / 5


def test_a_family_that_cannot_be_cut_is_refused_by_name(tmp_path):
    model = tiny.model("deberta-v3")
    with pytest.raises(headprune.InputError, match="'deberta-v2'"):
        export_onnx(model, own_tokenizer(), tiny.full_mask(model), Encoding(task=tiny.TAGGING), None, tmp_path / "out")
    assert not list(tmp_path.iterdir())


RUSSIAN = ["кошка спит на окне, а собака лает во дворе.", "собака и кошка спят во дворе 24 часа, как в Boston."] * 9
OTHER = ["the walking dogs and the sleeping cats in Boston", "η γάτα κοιμάται στο παράθυρο", "żółta łódź płynie"] * 9


def trained(kind):
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    if kind == "unigram":
        core, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(special_tokens=special, unk_token="<unk>")
        core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    elif kind == "wordpiece":
        core, trainer = (
            Tokenizer(models.WordPiece(unk_token="<unk>")),
            trainers.WordPieceTrainer(special_tokens=special),
        )
        core.pre_tokenizer, core.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    else:
        trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
        core = Tokenizer(models.BPE())
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    core.train_from_iterator(RUSSIAN + OTHER, trainer)
    # A special token at the end of the vocabulary must be renumbered.
    core.add_special_tokens(["<end>"])
    core.post_processor = processors.BertProcessing(("<end>", core.token_to_id("<end>")), ("<s>", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", unk_token="<unk>")


@pytest.mark.parametrize("kind", ["unigram", "wordpiece", "byte-level bpe"])
def test_a_cut_tokenizer_splits_its_own_script_as_before_and_takes_any_other(kind, tmp_path):
    whole = trained(kind)
    kept = needed_tokens(whole, RUSSIAN[:1] * 20 + RUSSIAN[1:2])
    cut_tokenizer(whole, kept, ["input_ids"]).save_pretrained(tmp_path)
    cut = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert len(cut) == len(kept) < len(whole)
    for text in (*RUSSIAN[:2], "окно спит, 42"):
        assert [kept[each] for each in cut(text)["input_ids"]] == whole(text)["input_ids"]
    assert not any(part in cut.decode([each]) for each in range(len(cut)) for part in ("γά", "walk", "łó"))
    assert max(cut(" ".join([*OTHER[:3], "你好"]))["input_ids"]) < len(kept)


def test_a_latin_language_keeps_its_own_alphabet_and_single_letters():
    whole = trained("wordpiece")
    tokens = set(whole.convert_ids_to_tokens(needed_tokens(whole, ["the dogs"])))
    assert {"sleeping", "ż"} <= tokens
    assert not {"łódź", "кошка"} & tokens
    assert "łódź" in whole.convert_ids_to_tokens(needed_tokens(whole, ["źle ół"]))
