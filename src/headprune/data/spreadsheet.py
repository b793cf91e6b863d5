"""A worksheet of an xlsx file, as a table."""

import io
import warnings
import zipfile
from itertools import islice
from typing import Any

from headprune.config.data import Source
from headprune.data.contents import check_size
from headprune.data.header import SEARCHED_ROWS
from headprune.data.table import Layout, Table, width
from headprune.errors import InputError


def read_xlsx(name: str, data: bytes, layout: Layout, source: Source) -> Table:
    import openpyxl

    table = Table(name, [], unit="row")
    try:
        check_size(name, size=sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for number, cells in enumerate(_choose_sheet(table, book.worksheets, layout, source).iter_rows(), 1):
                check_size(name, rows=number)
                table.rows.append(row if width(row := tuple(map(_value, cells))) else ())
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{name}: not a readable xlsx file ({error}). Save it again as xlsx or CSV; unpack a zip archive first."
        ) from error
    return table


def _choose_sheet(table: Table, sheets: list[Any], layout: Layout, source: Source) -> Any:
    wanted, columns = (source.format.sheet or "").replace("{lang}", source.language), source.format.columns
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers declare a wrong size, which would cut the data short
        if sheet.title == wanted:
            return sheet
    filled = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(map(width, sheet.values))]
    if len(filled) <= 1:
        return (filled or sheets)[0]
    headed = [s for s in filled if any(layout.is_header(row, columns) for row in islice(s.values, SEARCHED_ROWS))]
    if wanted or len(headed) != 1:
        titles = ", ".join(sheet.title for sheet in filled)
        raise InputError(f"{table.name}: has several worksheets ({titles}). Name one of them in data.format.sheet.")
    table.notices.append(f"{table.name}: read only the worksheet '{headed[0].title}' (see data.format.sheet).")
    return headed[0]


def _value(cell: Any) -> Any:
    if cell.value is None:
        return ""
    if cell.data_type in ("e", "d") or (cell.data_type == "n" and "%" in cell.number_format):
        # The typed text is lost. Not being text, the cell is refused, but only in a column that is read.
        return ValueError(f"'{cell.value}', a spreadsheet's conversion")
    return str(cell.value).upper() if isinstance(cell.value, bool) else str(cell.value)
