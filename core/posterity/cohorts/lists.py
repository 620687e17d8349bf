"""The short files that describe a cohort: types, labels and exclusions. A header is optional."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterity.cohorts.files import Files, open_file
from posterity.cohorts.people import ID_NAME, read_ids
from posterity.errors import InputError
from posterity.tables import Cells

ColumnType: TypeAlias = Literal["number", "factor", "date"]

# The words of R, pandas and UK Biobank's data dictionary. A truth value shows its own type.
_TYPE_WORDS: dict[ColumnType | None, str] = {
    "number": "number numeric double float real continuous integer int",
    "factor": "factor category categorical categoricalsingle categoricalmultiple ordered "
    "character string str text object compound",
    "date": "date time datetime posixct",
    None: "logical bool boolean binary flag",
}
_TYPES = {word: meaning for meaning, words in _TYPE_WORDS.items() for word in words.split()}

_NAME_HEADERS = ("fieldid", "column", "columnname", "variable", "variablename", "name", "x")
_MOST_TITLE_LINES = 10
_TYPE_HEADERS = ("type", "valuetype", "class", "dtype", "columntype", "datatype")
_LABEL_HEADERS = ("label", "description", "title", "field", "meaning")


def read_types(files: Files) -> dict[str, ColumnType | None]:
    """Return the type that each name is given."""
    cells, names, column = _read_pairs(files, "types", _TYPE_HEADERS)
    types = {}
    for row, (name, word) in enumerate(zip(names, cells.text(column).to_pylist(), strict=True)):
        if name and word:
            if _letters(word) not in _TYPES:
                raise cells.complaint(column, row, "is not a type. Write number, factor or date")
            types[name] = _TYPES[_letters(word)]
    return types


def read_labels(files: Files) -> dict[str, str]:
    """Return the label that each name is given."""
    cells, names, column = _read_pairs(files, "labels", _LABEL_HEADERS)
    pairs = zip(names, cells.text(column).to_pylist(), strict=True)
    return {name: " ".join(label.split()) for name, label in pairs if name and label}


def read_excluded_columns(files: Files, columns: Sequence[str]) -> list[str]:
    """Return the names to exclude: a file's first column, or all of its only line."""
    cells = _read_list(files, "exclude_columns")
    if cells is None:
        return []
    listed = cells.values.column_names if cells.n_rows == 1 else _named_columns(cells)[:1]
    names = [name for column in listed for name in cells.text(column).to_pylist() if name]
    has_header = names and _letters(names[0]) in _NAME_HEADERS and names[0] not in columns
    return names[1:] if has_header else names


def read_excluded_ids(files: Files, id_column: str, *, have_spaces: bool) -> "pd.Index[str]":
    """Return the ids to exclude: the column that is headed as the id, or else the first."""
    cells = _read_list(files, "exclude_rows")
    if cells is None:
        return pd.Index([], dtype="str")
    cells = _from_header(cells, [_letters(id_column)])
    headed = {word.casefold(): column for column, word in _headings(cells).items()}
    likely = [id_column.casefold(), *filter(ID_NAME.fullmatch, headed)]
    column = next((headed[word] for word in likely if word in headed), _named_columns(cells)[0])
    if not have_spaces:  # PLINK's lists have a family's id, a space, and then the person's
        last_words = pc.replace_substring_regex(cells.text(column), r"^\S+ +(\S+)$", r"\1")
        cells = replace(cells, values=pa.table({column: last_words}))
    ids = read_ids(cells, column).categories
    return ids[~ids.str.casefold().isin([*likely, "iid", "x"])]


def _read_list(files: Files, slot: str) -> Cells | None:
    file = files[slot]
    is_empty = file.empty if isinstance(file, pd.DataFrame) else not file.path.stat().st_size
    return None if is_empty else open_file(files, slot, has_header=False).read()


def _read_pairs(files: Files, slot: str, headers: Sequence[str]) -> tuple[Cells, list[str], str]:
    """Return a list's rows, the name in each, and the column that says something about it."""
    cells = _from_header(open_file(files, slot, has_header=False).read(), headers)
    columns = cells.values.column_names
    if len(columns) > 2:
        columns = _named_columns(cells)
    if len(columns) < 2:
        raise InputError(f"{cells.name} needs two columns: names, and their {slot}.", field=slot)
    headed = {_letters(word): column for column, word in _headings(cells).items()}
    keys = next((headed[word] for word in _NAME_HEADERS if word in headed), columns[0])
    values = next((headed[word] for word in headers if headed.get(word, keys) != keys), None)
    if values:
        cells = _without_lines(cells, 1)
    if not pc.count(cells.text(keys)).as_py():
        raise InputError(f"{cells.name} names no column.", field=slot)
    values = values or next(column for column in columns if column != keys)
    return cells, cells.text(keys).to_pylist(), values


def _from_header(cells: Cells, words: Sequence[str]) -> Cells:
    """Return a list from its header on, if one of its first rows has one of these words."""
    for n_above, row in enumerate(cells.values.slice(0, _MOST_TITLE_LINES).to_pylist()):
        filled = [_letters(str(cell)) for cell in row.values() if cell]
        if len(filled) > 1:  # and so not a title
            return _without_lines(cells, n_above) if set(filled) & set(words) else cells
    return cells


def _without_lines(cells: Cells, count: int) -> Cells:
    """Return a text's rows less the first few. Other tables keep their headings elsewhere."""
    if cells.lines is None:
        return cells
    return replace(cells, values=cells.values.slice(count), lines=cells.lines[count:])


def _headings(cells: Cells) -> dict[str, str]:
    """Return what may be each column's heading: in text its first cell, and otherwise its name."""
    if cells.lines is None:
        return {column: column for column in cells.values.column_names}
    return {column: cells.values[column][0].as_py() for column in cells.values.column_names}


def _named_columns(cells: Cells) -> list[str]:
    """Return the columns, less the row names that R and pandas write under an empty heading."""
    return [
        column for column, word in _headings(cells).items() if word
    ] or cells.values.column_names


def _letters(word: str) -> str:
    return re.sub(r"\[.*\]|[\W\d_]", "", word.casefold())
