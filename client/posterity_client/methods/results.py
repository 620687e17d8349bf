"""The client's methods for what a run has found."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from posterity_client.methods.base import ClientBase, as_list
from posterity_client.records import LearnedPrior, Methods, Recipe, Rows, Run

if TYPE_CHECKING:
    import pandas as pd

    from posterity.result import Result
    from posterity.tables.writing import TableFormat


class Results(ClientBase):
    def result(self, run_id: int) -> "Result":
        """Return the result of a run that has succeeded, with its tables in full."""
        from posterity_client import frames

        # First, because the server refuses this, with the reason, until the run has a result.
        attachments = self._server.get(f"/runs/{run_id}/attachments").content
        run = self._get(Run, f"/runs/{run_id}")
        tables = {name: self.table(run_id, name) for name in run.table_sizes}
        learned = self._get(LearnedPrior, f"/runs/{run_id}/learned-prior").prior
        return frames.assemble(run, tables, attachments, learned)

    def table(self, run_id: int, table: str) -> "pd.DataFrame":
        """Return the whole of one of a result's tables."""
        from posterity_client import frames

        return frames.from_parquet(self._server.get(f"{_table(run_id, table)}/parquet").content)

    def rows(
        self,
        run_id: int,
        table: str,
        *,
        limit: int = 100,
        offset: int = 0,
        strongest_first: bool = False,
        sort: str | None = None,
        search: str | None = None,
        where: str | Sequence[str] = (),
    ) -> "pd.DataFrame":
        """Return up to 10,000 rows of one of a result's tables.

        `sort` is a column, with `-` before it to descend. `search` is text in a row's name, and
        `where` a condition such as `q<=0.05`. `attrs["total"]` is how many rows pass.
        """
        from posterity_client import frames

        order = "strongest" if strongest_first else "input"
        picking = {"order": order, "sort": sort, "search": search, "where": as_list(where)}
        page = self._get(Rows, _table(run_id, table), limit=limit, offset=offset, **picking)
        return frames.from_rows(page)

    def save_table(
        self,
        run_id: int,
        table: str,
        path: os.PathLike[str] | str,
        *,
        own_columns: bool = True,
        where: str | Sequence[str] = (),
    ) -> Path:
        """Save a table as .csv, .tsv, .parquet or .xlsx, with your own columns after ours.

        With `where`, such as `q<=0.05`, only the rows that meet it are saved.
        """
        query = {"format": Path(path).suffix[1:].lower(), "own_columns": own_columns}
        route = f"{_table(run_id, table)}/file"
        return self._server.save(route, Path(path), where=as_list(where), **query)

    def figure(
        self, run_id: int, name: str, file_format: Literal["svg", "png", "pdf"] = "svg"
    ) -> bytes:
        """Return one of a result's figures as a file."""
        path = f"/runs/{run_id}/figures/{quote(name, safe='')}"
        return self._server.get(path, format=file_format).content

    def methods(self, run_id: int) -> Methods:
        """Return a paragraph for a paper's methods section, and the references that it cites."""
        return self._get(Methods, f"/runs/{run_id}/methods")

    def save_manuscript(self, run_id: int, path: os.PathLike[str] | str) -> Path:
        """Save a Doublethink run's journal tables and methods paragraph, as .docx or .xlsx."""
        file_format = Path(path).suffix[1:].lower()
        return self._server.save(f"/runs/{run_id}/manuscript", Path(path), format=file_format)

    def recipe(self, run_id: int) -> Recipe:
        """Return a run's request as a shell command and as Python."""
        return self._get(Recipe, f"/runs/{run_id}/recipe")

    def export(
        self,
        run_id: int,
        path: os.PathLike[str] | str,
        *,
        table_format: "TableFormat" = "csv",
        inputs: bool = True,
        own_columns: bool = True,
    ) -> Path:
        """Save a run as a zip archive: its inputs, settings, tables, figures and methods."""
        query = {"format": table_format, "inputs": inputs, "own_columns": own_columns}
        return self._server.save(f"/runs/{run_id}/export", Path(path), **query)


def _table(run_id: int, name: str) -> str:
    return f"/runs/{run_id}/tables/{quote(name, safe='')}"
