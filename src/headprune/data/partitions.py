"""One split's rows from a table that holds several, as MASSIVE's files do."""

from headprune.config.data import Source, split_names
from headprune.data.layout import name_key
from headprune.data.table import Table, cell_at, is_blank
from headprune.errors import InputError

_COLUMNS = ("partition", "split", "set", "subset", "dataset", "datasplit", "fold")
_SPLITS = {"train", "training", "dev", "development", "val", "valid", "validation", "eval", "test", "testing"}


def keep_split(table: Table, source: Source, holds_words: bool) -> None:
    """A table of one split is taken as it is, whatever that is called: the user chose it."""
    wanted = [name.casefold() for name in split_names(source.split, source.hub_split)]
    for column, name in enumerate(table.header or []):
        if name_key(name) not in _COLUMNS or column in table.columns.values():
            continue
        splits = _splits(table, column, holds_words)
        present = set(splits.values())
        if len(present) < 2 or present.isdisjoint([*_SPLITS, *wanted]):
            continue
        chosen = next((split for split in wanted if split in present), None)
        if not chosen:
            raise InputError(
                f"{table.name}: the column '{name}' has no '{wanted[0]}' rows, only {', '.join(sorted(present)[:10])}. "
                f"Name one in data.splits.{source.split}."
            )
        for number in (number for number, split in splits.items() if split != chosen):
            table.rows[number - 1] = ()  # blank, so that it still ends a sentence
        table.notices.append(f"{table.name}: only the rows whose {name} is '{chosen}' were read.")


def _splits(table: Table, column: int, holds_words: bool) -> dict[int, str]:
    """By row. With a word per row, the split may stand beside a sentence's first word only."""
    splits, split = {}, ""
    for number, row in table.filled():
        cell = cell_at(row, column)
        continues = is_blank(cell) and holds_words and bool(table.rows[number - 2])
        split = splits[number] = split if continues else str(cell or "").strip().casefold()
    return splits
