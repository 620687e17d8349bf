"""A DataFrame as a table, so that it is read by the same rules as a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from posterity.tables.cells import Cells
from posterity.tables.table import Table


class FrameTable(Table):
    """A DataFrame's columns. Its index is ignored."""

    def __init__(self, frame: pd.DataFrame, name: str = "the table") -> None:
        self.name = name
        self.columns = tuple(map(str, frame.columns))
        self.is_small = False
        self._frame = frame.set_axis(self.columns, axis="columns")

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        values = pa.table({column: _as_arrow(self._frame[column]) for column in columns})
        yield Cells(self.name, values, None, ".")


def _as_arrow(column: "pd.Series[Any]") -> pa.Array:
    # A column of objects may mix numbers with text, which Arrow refuses.
    is_mixed = pd.api.types.infer_dtype(column).startswith("mixed")
    return pa.array(column.astype("str") if is_mixed else column, from_pandas=True)
