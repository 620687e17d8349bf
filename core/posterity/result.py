"""What every kind of analysis returns, and its forms as JSON and as a folder."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from posterity.arrays import Arrays
from posterity.priors import Prior
from posterity.progress import stop_if_asked

_ROWS_PER_GROUP = 65_536  # a page of a stored table costs one group, however long the table is
HEAD_FILE = "result.json"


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

    def save(self, folder: Path) -> None:
        """Write the result to a folder, exactly and without pickle."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            _write(as_arrow(table), table_path(folder, name))
        np.savez_compressed(attachments_path(folder), allow_pickle=False, **self.attachments)
        head = self.head() | {"tables": list(self.tables)}
        (folder / HEAD_FILE).write_text(json.dumps(head, indent=1, allow_nan=False), "utf-8")


def _write(table: pa.Table, path: Path) -> None:
    with parquet_writer(path, table.schema) as writer:
        for start in range(0, max(len(table), 1), _ROWS_PER_GROUP):
            stop_if_asked()
            writer.write_table(table.slice(start, _ROWS_PER_GROUP))


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Return a writer of the Parquet files that are stored or handed out."""
    # Trying a dictionary on numbers and names that rarely repeat would double the time.
    factors = [column.name for column in schema if pa.types.is_dictionary(column.type)]
    return pq.ParquetWriter(path, schema, use_dictionary=factors, write_statistics=False)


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
