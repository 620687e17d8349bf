"""People's ids, which must match however each file spells them."""

import re
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Ints
from posterity.errors import InputError
from posterity.numerics.numerals import matches, respell
from posterity.tables import Cells, Table

ID_NAME = re.compile(r"(.*[_. ])?(e|i|f|pt)?id|seqn", re.IGNORECASE)

_FITS_64_BITS = r"0|-?[1-9][0-9]{0,17}"
_SCIENTIFIC = r"^[0-9]+(\.[0-9]*)?[eE]\+[0-9]{1,2}$"  # R writes 100000 as 1e+05


def find_id_column(table: Table, name: str | None = None, *, field: str = "id") -> str:
    """Return the column of ids: the one with this name, or else the only one named like an id."""
    if name and (found := table.first_of([name], field=field)):
        return found
    likely = [column for column in table.columns if ID_NAME.fullmatch(column)]
    if len(likely) == 1:
        return likely[0]
    lack = f"has no column {name!r}" if name else "does not show which column is the id"
    remedy = "Give its ids that name" if name else "Name it as the id"
    raise InputError(f"The files are joined by id, but {table.name} {lack}. {remedy}.", field=field)


def read_ids(cells: Cells, column: str) -> "pd.Categorical[str]":
    """Return a column of ids, in which 1000000, 01000000, 1000000.0 and 1e+06 are one."""
    encoded = cells.text(column).combine_chunks().dictionary_encode()
    texts = pa.chunked_array(
        [pc.utf8_trim_whitespace(pc.utf8_normalize(encoded.dictionary, "NFKC"))]
    )
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        spelled = pc.utf8_lpad(pc.utf8_ltrim(texts, "0"), 1, "0")
    else:
        spelled = _with_plain_numbers(texts, respell(texts, cells.decimal_mark))
    merged, distinct = pd.factorize(spelled.to_pandas())
    codes = np.append(merged, -1)[encoded.indices.fill_null(-1).to_numpy()]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


class IdIndex:
    """Finds the row of a table that has an id."""

    def __init__(self, cells: Cells, column: str) -> None:
        ids = read_ids(cells, column)
        if (is_repeat := pd.Index(ids.codes).duplicated() & ~ids.isna()).any():
            row = int(is_repeat.argmax())
            first = cells.place(int((ids.codes == ids.codes[row]).argmax()))
            raise cells.complaint(column, row, f"is also the id on {first}. A join needs it once")
        self.n_rows = cells.n_rows
        self._rows = np.append(np.flatnonzero(~ids.isna()), -1)
        self._ids = ids.categories.astype(object)  # whose hash table is built only once
        is_whole = ids.categories.str.fullmatch(_FITS_64_BITS)
        self._numbers = ids.categories[is_whole].astype(np.int64)
        self._rows_of_numbers: Ints = self._rows[np.append(is_whole, True)]

    def rows_of(self, cells: Cells, column: str) -> Ints:
        """Return the row for each id in another table's column, or -1."""
        with suppress(pa.ArrowInvalid):  # whole numbers are found several times faster
            numbers = cells.text(column).cast(pa.int64())
            if not numbers.null_count and pc.max(pc.abs(numbers)).as_py() < 10**18:
                return self._rows_of_numbers.take(self._numbers.get_indexer(numbers.to_numpy()))
        ids = read_ids(cells, column)
        rows = self._rows[self._ids.get_indexer(ids.categories.astype(object))]
        return np.append(rows, -1).take(ids.codes)


def _with_plain_numbers(texts: pa.ChunkedArray, numerals: pa.ChunkedArray) -> pa.ChunkedArray:
    # As text throughout, since a double would merge ids of over 15 digits.
    if pc.any(is_scientific := matches(numerals, _SCIENTIFIC)).as_py():
        in_full = [f"{Decimal(text):f}" for text in numerals.filter(is_scientific).to_pylist()]
        mask = is_scientific.fill_null(False).combine_chunks()
        numerals = pc.replace_with_mask(numerals, mask, pa.array(in_full))
    whole = r"^0*([0-9]+?)(\.0*)?$"
    plain = pc.replace_substring_regex(numerals, whole, r"\1")
    return pc.if_else(matches(numerals, whole).fill_null(False), plain, texts)
