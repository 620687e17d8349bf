"""A result as files that other programs read, and as an archive that explains itself."""

import hashlib
import textwrap
import zipfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from posterity import progress
from posterity.drawing import render
from posterity.kind import Kind
from posterity.saved.result import SavedResult
from posterity.tables import Source, open_table
from posterity.tables.excel import MOST_EXCEL_ROWS
from posterity.tables.packings import add_deflated
from posterity.tables.writing import TableFormat, write_table

RECORD = "run.json"
"""Holds a folder's `kind`, its inputs, and what was `written` there."""
EXACT_COPY = "result"

_CHECKSUMS = "SHA256SUMS"
_WORTH_PACKING = (".csv", ".tsv", ".svg", ".json", ".txt")
_WRAPPER = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False)
_LONGEST_FILE_NAME_BYTES = 200


def write_readable(
    folder: Path,
    kind: Kind[Any],
    saved: SavedResult,
    *,
    table_format: TableFormat,
    data: Source | None,
    with_figures: bool = True,
) -> None:
    """Write each table, as CSV if it is too long for Excel, and each figure as SVG."""
    with ThreadPoolExecutor(1) as beside:
        drawing = beside.submit(_write_figures, folder, kind, saved) if with_figures else None
        for name in saved.table_names:
            progress.report(0, f"Writing the table {name}")
            table = saved.table(name, kind.columns)
            own = open_table(data) if data and kind.listing(name).follows_input else None
            too_long = table_format == "xlsx" and len(table) > MOST_EXCEL_ROWS
            chosen = "csv" if too_long else table_format
            write_table(
                table, folder / f"{name}.{chosen}", chosen, own=own, logarithms=table.logarithms
            )
        if drawing:
            drawing.result()


def _write_figures(folder: Path, kind: Kind[Any], saved: SavedResult) -> None:
    result = saved.open()
    for name, draw in kind.figures.items():
        if figure := render(draw, result, "svg"):
            (folder / f"{name}.svg").write_bytes(figure)


def pack(members: Mapping[str, Path], archive: Path) -> None:
    """Write these files under these names to a zip archive, with the list of their checksums."""
    checksums = []
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for done, (name, path) in enumerate(sorted(members.items())):
            progress.report(done / len(members), "Packing the archive")
            if name.endswith(_WORTH_PACKING):
                add_deflated(packed, path, name)
            else:
                packed.write(path, name)
            with path.open("rb") as file:
                checksums.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
        packed.writestr(_CHECKSUMS, "".join(checksums))


def files_under(folder: Path, prefix: str = "") -> dict[str, Path]:
    """Return a folder's files by the names that they would have in an archive."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {prefix + path.relative_to(folder).as_posix(): path for path in files}


def as_file_name(name: str) -> str:
    """Return a user's name for a file in a form that is one harmless name on any system."""
    safe = "".join("_" if letter in '/\\:*?"<>|' else letter for letter in name)
    return safe.encode()[-_LONGEST_FILE_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"


def read_me(title: str, sections: Mapping[str, Sequence[str]]) -> str:
    """Return plain text. A paragraph that begins with a space is left as it is."""
    parts = [title]
    for heading, paragraphs in sections.items():
        if paragraphs:
            parts.append(f"{heading}\n{'-' * len(heading)}")
            parts += [text if text.startswith(" ") else _WRAPPER.fill(text) for text in paragraphs]
    return "\n\n".join(parts) + "\n"
