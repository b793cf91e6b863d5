"""A worksheet of an xlsx file, as a table."""

import io
import warnings
import zipfile
from dataclasses import dataclass
from itertools import islice
from typing import Any

from headprune.config.data import Format, TaskName
from headprune.data.contents import check_size
from headprune.data.header import SEARCHED_ROWS
from headprune.data.table import Row, Table
from headprune.data.vocabulary import is_header
from headprune.errors import InputError, suggestion


@dataclass(frozen=True)
class Converted:
    """A cell whose typed text the spreadsheet has replaced. It is refused only in a column that is read."""

    value: Any

    def __str__(self) -> str:
        return f"'{self.value}', a spreadsheet's conversion"


def read_xlsx(name: str, data: bytes, task: TaskName, settings: Format, language: str) -> Table:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(name, size=sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            table = Table(name, [], unit="row")
            sheet = _choose_sheet(table, book.worksheets, task, settings, language)
            for number, cells in enumerate(sheet.iter_rows(), 1):
                check_size(name, rows=number)
                table.rows.append(Row(number, [_value(cell) for cell in cells]))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{name}: not a readable xlsx file ({error}). Save it again as xlsx or CSV; unpack a zip archive first."
        ) from error
    return table


def _choose_sheet(table: Table, sheets: list[Any], task: TaskName, settings: Format, language: str) -> Any:
    name, wanted = table.name, settings.sheet and settings.sheet.replace("{lang}", language)
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers declare a wrong size, which would cut the data short
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted in by_title:
        return by_title[wanted]
    filled = [
        sheet
        for sheet in sheets
        if sheet.sheet_state == "visible" and any(value is not None for row in sheet.values for value in row)
    ]
    if len(filled) <= 1:
        return (filled or sheets)[0]
    if wanted:
        raise InputError(f"{name}: has no worksheet '{wanted}' (data.format.sheet). {suggestion(wanted, by_title)}")
    headed = [
        sheet
        for sheet in filled
        if any(is_header(list(row), task, settings) for row in islice(sheet.values, SEARCHED_ROWS))
    ]
    if len(headed) == 1:
        table.notices.append(f"{name}: read only the worksheet '{headed[0].title}' (see data.format.sheet).")
        return headed[0]
    titles = ", ".join(sheet.title for sheet in filled)
    raise InputError(f"{name}: has several worksheets ({titles}). Name one in data.format.sheet.")


def _value(cell: Any) -> Any:
    if cell.value is None:
        return ""
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if cell.data_type in ("e", "d") or (cell.data_type == "n" and "%" in cell.number_format):
        return Converted(cell.value)
    return cell.value if isinstance(cell.value, str) else str(cell.value)
