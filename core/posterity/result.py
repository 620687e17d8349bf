"""What every kind of analysis returns, and its forms as JSON and as a folder."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from posterity.arrays import Arrays
from posterity.priors import Prior
from posterity.progress import stop_if_asked

_ROWS_PER_GROUP = 65_536  # a page of a stored table costs one group, however long the table is
_ROWS_TRIED = 4096
HEAD_FILE = "result.json"

Create: TypeAlias = Callable[[Path], AbstractContextManager[io.IOBase]]


@dataclass(frozen=True, kw_only=True)
class Result:
    """An analysis's answer. A number that is unknown, or known only as a bound, is NaN or None."""

    headline: str
    """One plain sentence that says what the result means."""
    summary: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    warnings: Sequence[str] = ()
    attachments: Arrays = field(default_factory=dict)
    """What a later analysis needs in order to build on this one, such as sampled models."""
    learned_prior: Prior | None = None
    """A prior that the analysis made, which a server stores as a new version."""

    def head(self) -> dict[str, Any]:
        """Return all but the tables and attachments, as JSON values."""
        return {
            "headline": self.headline,
            "summary": as_json(self.summary),
            "warnings": list(self.warnings),
            "learned_prior": self.learned_prior and self.learned_prior.model_dump(mode="json"),
        }

    def save(self, folder: Path, *, create: Create = lambda path: path.open("wb")) -> None:
        """Write the result to a folder, exactly and without pickle. `create` opens each file."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            with create(table_path(folder, name)) as file:
                write_parquet(file, _row_groups(as_arrow(table)))
        np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **self.attachments)
        head = json.dumps(self.head() | {"tables": list(self.tables)}, indent=1, allow_nan=False)
        rest = {attachments_path(folder): packed.getvalue(), folder / HEAD_FILE: head.encode()}
        for path, content in rest.items():
            with create(path) as file:
                file.write(content)


def _row_groups(table: pa.Table) -> Iterator[pa.Table]:
    for start in range(0, max(len(table), 1), _ROWS_PER_GROUP):
        stop_if_asked()
        yield table.slice(start, _ROWS_PER_GROUP)


def write_parquet(file: io.IOBase, groups: Iterator[pa.Table]) -> None:
    """Write groups of rows, of which there is at least one, as Parquet to store or to hand out."""
    first = next(groups)
    # Parquet's headers come a few bytes at a time, each of which would be a call to Python.
    with pa.output_stream(file, buffer_size=2**18) as stream, _writer(stream, first) as writer:
        for group in chain([first], groups):
            writer.write_table(group)


def _writer(stream: pa.NativeFile, first: pa.Table) -> pq.ParquetWriter:
    types = dict(zip(first.column_names, first.schema.types, strict=True))
    # Integers would be smaller as deltas, but fastparquet misreads those without a word.
    return pq.ParquetWriter(
        stream,
        first.schema,
        # Trying a dictionary on numbers and names that rarely repeat would double the time.
        use_dictionary=[name for name in types if pa.types.is_dictionary(types[name])],
        compression={name: "snappy" for name in types if _packs_well(first[name])},
        write_statistics=False,
        write_batch_size=_ROWS_PER_GROUP,
        max_rows_per_page=_ROWS_PER_GROUP,
    )


def _packs_well(column: pa.ChunkedArray) -> bool:
    """Statistics and ids shrink little, and packing them would take most of the time."""
    rows = pa.record_batch([column[:_ROWS_TRIED].combine_chunks()], [""]).serialize()
    return bool(2 * len(pa.compress(rows, "snappy")) < len(rows))


def table_path(folder: Path, table: str) -> Path:
    """Return where a saved result keeps one of its tables."""
    return folder / f"{table}.parquet"


def attachments_path(folder: Path) -> Path:
    """Return where a saved result keeps its attachments."""
    return folder / "attachments.npz"


def as_arrow(table: pd.DataFrame) -> pa.Table:
    """Return a result's table in Arrow's form, with null for NaN."""
    # Without pandas' own metadata, a stored table does not depend on the version that wrote it.
    return pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Undo `as_arrow`."""
    frame: pd.DataFrame = table.to_pandas()
    for column in table.schema:
        if pa.types.is_list(column.type):
            frame[column.name] = pd.Series(table[column.name].to_pylist(), dtype=object)
    return frame


def as_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Return a table as JSON row objects."""
    return [as_json(row) for row in table.to_pylist()]


def as_json(value: Any) -> Any:
    """Return a value in Python's own types, with None for NaN and infinity, which JSON lacks."""
    match value:
        case np.generic() | np.ndarray():
            return as_json(value.tolist())
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {key: as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
    return value
