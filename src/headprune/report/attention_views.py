"""Attention views as SVG whose text the viewer shapes, since plotting libraries break Arabic, Hindi and Thai."""

import unicodedata

import numpy as np
import pandas as pd

from headprune.artifacts.records import AttentionView
from headprune.artifacts.scores import HeadScores
from headprune.errors import InputError
from headprune.report.page import render


def heads_to_view(scores: dict[str, HeadScores], chosen: list[tuple[int, int]]) -> dict[int, str]:
    """Flat indices with a caption each. Without a choice: the best head in its worst language, and the most harmful."""
    layout = next(iter(scores.values())).model.layout
    for layer, head in chosen:
        if not (0 <= layer < layout.layers and 0 <= head < layout.heads):
            raise InputError(
                f"analyses.attention_heads has [{layer}, {head}], but the model has {layout.layers} layers of "
                f"{layout.heads} heads, counted from 0."
            )
    worst = np.min([each.values for each in scores.values()], axis=0)
    notes = {layer * layout.heads + head: "" for layer, head in chosen} or {
        int(worst.argmax()): ": the most helpful across languages",
        int(worst.argmin()): ": the lowest value in any language",
    }
    return {index: f"Layer {index // layout.heads}, head {index % layout.heads}{note}" for index, note in notes.items()}


def draw_attention(views: list[AttentionView], heads: dict[int, str]) -> str:
    shown = [view.model_copy(update={"tokens": [_printable(token) for token in view.tokens]}) for view in views]
    return render("attention.svg", views=shown, heads=heads, longest=max(len(view.tokens) for view in views))


def separator_table(views: list[AttentionView], scores: dict[str, HeadScores]) -> pd.DataFrame:
    tables = [
        scores[view.language]
        .table[["stack", "layer", "head", "value"]]
        .assign(language=view.language, separator_share=view.separator_share)
        for view in views
    ]
    return pd.concat(tables)


def _printable(token: str) -> str:
    """XML cannot hold control characters."""
    return "".join(
        "\ufffd" if unicodedata.category(character) in ("Cc", "Cs", "Cn") else character for character in token
    )
