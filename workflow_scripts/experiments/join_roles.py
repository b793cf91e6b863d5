"""List every head's role, score and gate, for each language."""

from pathlib import Path

import pandas as pd

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import read_table, write_table
from headprune.experiments.head_roles.roles import with_roles


def main(languages: list[str], roles: list[Path], scores: list[Path], masks: list[Path], table: Path) -> None:
    # All targets of a translation share the source language's roles.
    each_languages = roles * (len(scores) // len(roles))
    tables = [
        with_roles(language, HeadScores.load(score), Mask.load(mask), read_table(found))
        for language, found, score, mask in zip(languages, each_languages, scores, masks, strict=True)
    ]
    write_table(table, pd.concat(tables))
