"""The files that make up a cohort."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from posterity.errors import InputError
from posterity.options import FileParameters
from posterity.tables import Source, Table, open_table
from posterity.tables.source import as_main_file
from posterity.tables.table import FrameTable

File: TypeAlias = Source | pd.DataFrame
Files: TypeAlias = Mapping[str, File]
"""By the name of their slot."""

MORE_FILES = {
    "outcomes": "A second table that holds the outcome, joined to the first by id.",
    "diagnoses": "A long table of id, code and date. Each code becomes a flag.",
    "types": "A list of columns, each with its type: number, factor or date.",
    "labels": "A list of columns, each with the words to show for it.",
    "exclude_columns": "A list of columns to leave out.",
    "exclude_rows": "A list of ids to leave out, such as those who withdrew.",
}


def split_keywords(table: object, keywords: Mapping[str, Any]) -> tuple[Files, dict[str, Any]]:
    """Return a library call's files, and its other keywords.

    A file may be a path or a DataFrame, and a list or a mapping where that is all it holds.
    """
    given = {"data": table} | {slot: keywords.get(slot) for slot in MORE_FILES}
    files = {slot: _as_file(slot, file) for slot, file in given.items() if file is not None}
    return files, {name: value for name, value in keywords.items() if name not in MORE_FILES}


def with_options(slot: str, file: File, options: FileParameters) -> File:
    """Return a file as the options say to read it: `decimal` is for all, the rest for the first."""
    if isinstance(file, pd.DataFrame):
        return file
    read_so = as_main_file(file, options)
    return read_so if slot == "data" else replace(file, decimal_mark=read_so.decimal_mark)


def open_file(files: Files, slot: str, *, has_header: bool = True) -> Table:
    """Open one of a cohort's files."""
    file = files[slot]
    if isinstance(file, Source):
        return open_table(file, has_header=has_header)
    return FrameTable(file, name_of(files, slot))


def name_of(files: Files, slot: str) -> str:
    """Return what messages call a file."""
    file = files[slot]
    if isinstance(file, Source):
        return file.name
    return "the table" if slot == "data" else slot


def _as_file(slot: str, given: object) -> File:
    match given:
        case str() | Path():
            if not Path(given).is_file():
                raise InputError(f"There is no file {str(given)!r}.", field=slot)
            return Source.at(given)
        case pd.DataFrame() | pd.Series():
            frame = pd.DataFrame(given)
            # An index with a name is a column that was set aside, such as the id.
            is_set_aside = frame.index.name is not None and frame.index.name not in frame
            return frame.reset_index() if is_set_aside else frame
        case Mapping():
            return pd.DataFrame(list(given.items()), columns=["column", "value"])
        case Iterable():
            return pd.DataFrame({"value": list(given)})
    raise InputError(f"{slot} must be a DataFrame or a path.", field=slot)
