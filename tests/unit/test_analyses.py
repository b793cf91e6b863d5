from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import tiny
from scipy import stats

from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.artifacts.masks import Mask, gates_closing
from headprune.artifacts.records import AttentionView
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import read_table, write_table
from headprune.evaluation.verdict import HARMFUL, NO_EVIDENCE, SHIP, mask_verdict
from headprune.experiments.shapley.attention import attention_view
from headprune.experiments.shapley.comparisons import correlations, head_types, mask_overlap
from headprune.report.attention_views import draw_attention
from headprune.report.maps import head_states
from headprune.report.score_tables import as_latex, score_table
from headprune.tasks.metrics import METRICS

MODEL = ModelIdentity("tiny", "bert", Layout((("encoder", 6),), 8), ("0",))
ROW = {"language": "zh", "pruned": 3, "baseline": 0.5, "score": 0.6, "delta": 0.1, "ci_low": 0.0, "ci_high": 0.2}


def scores(values, source="exact"):
    table = pd.DataFrame({"value": values, "lower": values - 0.5, "upper": values + 0.5, "source": source})
    return HeadScores.of(table, MODEL, "shapley", {})


def test_correlations_are_spearmans():
    one, other = np.random.default_rng(0).normal(size=(2, 48))
    table = correlations({"en": scores(one), "no": scores(one**3 + other)})
    assert table["rho"].tolist() == pytest.approx([1, *[stats.spearmanr(one, one**3 + other)[0]] * 2, 1])


def test_agnostic_and_specific_heads():
    english, swahili = np.linspace(0.3, 0.1, 48), np.linspace(0.1, 0.3, 48)
    english[[9, 10, 11, 12]], swahili[[9, 10, 11, 12]] = [5, -2, -0.3, 9], [4, 1, 0.1, 0.1]
    table = head_types({"en": scores(english), "sw": scores(swahili)})
    assert table[["kind", "layer", "head", "helps", "harms"]].to_numpy().tolist() == [
        ["agnostic", 1, 1, "en sw", ""],
        ["specific", 1, 2, "sw", "en"],
    ]


def test_mask_overlap():
    masks = [Mask(gates_closing(heads, MODEL.layout), MODEL) for heads in ([1, 2], [1, 2], [2, 3, 4])]
    assert mask_overlap("zh", masks) == {"language": "zh", "pruned": "2 2 3", "in_all": 1, "in_any": 4, "jaccard": 0.5}


def test_a_map_tells_heads_apart():
    found = scores(np.array([-2, -2, 0.1, 2, -2] + [0] * 43), ["exact"] * 4 + ["screen"] * 44)
    states = head_states(found, Mask(gates_closing([0], MODEL.layout), MODEL))
    assert states[:5].tolist() == ["pruned", "harmful, kept", "undecided", "helpful", "screen only"]


def test_a_head_built_to_attend_to_separators_is_found():
    model = tiny.planted_model()
    model.bert.embeddings.word_embeddings.weight[[0, 2], 0] = 50
    attention = model.bert.encoder.layer[0].attention.self
    # Head 0 asks for dimension 0, where only the separators are large; head 1 asks for its opposite.
    attention.query.weight[:16], attention.query.bias[:16], attention.key.weight[:16] = 0, 1, 0
    attention.key.weight[:8, 0], attention.key.weight[8:16, 0] = 3, -3
    view = attention_view(tiny.game(model, tiny.examples(12), batch_tokens=50), tiny.tokenizer(), "en", example=3)
    assert view.separator_share[:2] == [1, 0]
    assert {view.tokens[target] for target in view.targets[0]} <= {"<s>", "</s>"}


def test_tokens_stay_text_in_attention_views():
    tokens = ["</text><script>", "&amp;", "كتاب", "\x07"]
    view = AttentionView(language="ar", tokens=tokens, targets=[[0, 0, 1, 2]], weights=[[1] * 4], separator_share=[0])
    root = ElementTree.fromstring(draw_attention([view], {0: "Layer 0"}))
    texts = [element.text.strip("\u2068\u2069") for element in root.findall(".//{*}text")]
    assert texts[2::2] == [*tokens[:3], "\ufffd"]


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({"p_value": 0.001, "p_holm": 0.01}, SHIP),
        ({"p_value": 0.02, "p_holm": 0.2}, NO_EVIDENCE),
        ({"p_value": 0.02, "p_holm": 0.2, "delta": -0.1}, HARMFUL),
        ({"p_value": 1, "p_holm": 1, "delta": 0, "pruned": 0}, NO_EVIDENCE),
    ],
)
def test_verdicts(changes, headline):
    row = ROW | changes
    assert mask_verdict(row, 0.05, METRICS["accuracy"]).headline == headline
    assert mask_verdict(row | {"delta": -row["delta"]}, 0.05, METRICS["perplexity"]).headline == headline


def test_score_tables_mark_significance_in_text_and_latex():
    rows = [
        {"p_value": 0.01},
        {"method": "random", "p_value": 0.01, "delta": -0.1, "score": 0.4},
        {"method": "gradient", "p_value": 0.3},
    ]
    table = score_table(
        pd.DataFrame([ROW | {"language": "zh_TW", "method": "shapley"} | row for row in rows]),
        0.05,
        METRICS["accuracy"],
    )
    assert table["zh_TW"].tolist() == ["50.0", "60.0+", "40.0−", "60.0", "3"]
    assert all(part in as_latex(table) for part in (r"zh\_TW", "60.0$^{+}$", "40.0$^{-}$"))


def test_tables_keep_odd_language_codes_and_defuse_formulas(tmp_path):
    write_table(tmp_path / "t.tsv", pd.DataFrame({"language": ["nan", "001", "=1+1"], "delta": [-1.5, 0, 1]}))
    assert "\n'=1+1\t" in (tmp_path / "t.tsv").read_text()
    assert read_table(tmp_path / "t.tsv").to_dict("list") == {
        "language": ["nan", "001", "=1+1"],
        "delta": [-1.5, 0, 1],
    }
