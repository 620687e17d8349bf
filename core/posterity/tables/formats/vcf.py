"""GWAS-VCF, in which each study's results share one cell of a variant's row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from posterity.tables.cells import Cells
from posterity.tables.source import Source, only_sheet
from posterity.tables.table import Table

_FORMAT = "FORMAT"
_MOST_KEYS = 100


class VcfTable(Table):
    """One study's fields, such as ES, SE and LP, are columns after the variant's own."""

    def __init__(self, text: Table, source: Source) -> None:
        self.name, self.is_small, self._text = text.name, text.is_small, text
        end = text.columns.index(_FORMAT)
        self._own = text.columns[:end]
        self._study = only_sheet(source, text.columns[end + 1 :], what="study")
        formats = next(text.batches([_FORMAT])).values[_FORMAT].unique().to_pylist()
        keys = dict.fromkeys(key for some in formats for key in some.split(":"))
        self.columns = (*self._own, *[key for key in keys if key not in self._own][:_MOST_KEYS])

    @staticmethod
    def fits(text: Table) -> bool:
        return text.columns[:1] == ("#CHROM",) and _FORMAT in text.columns[:-1]

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        own = [column for column in columns if column in self._own]
        for cells in self._text._batches([*own, _FORMAT, self._study]):
            formats = cells.values[_FORMAT].combine_chunks().dictionary_encode()
            orders = [keys.split(":") for keys in formats.dictionary.to_pylist()]
            fields = pc.split_pattern(cells.values[self._study].combine_chunks(), ":")
            values = {column: cells.values[column] for column in own}
            for key in (column for column in columns if column not in own):
                places = [order.index(key) if key in order else None for order in orders]
                at = pc.add(fields.offsets[:-1], pa.array(places, pa.int32()).take(formats.indices))
                # A row may leave out its last fields.
                values[key] = fields.values.take(
                    pc.if_else(pc.less(at, fields.offsets[1:]), at, None)
                )
            yield replace(cells, values=pa.table(values).select(columns), decimal_mark=".")
