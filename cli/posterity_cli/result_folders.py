"""A result as a folder of files: what `--out` writes and `--from` reads."""

import json
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from posterity.errors import InputError
from posterity.kind import Kind
from posterity.priors import Prior, build_prior
from posterity.result import Result
from posterity.saved.bundle import EXACT_COPY, RECORD, as_file_name, write_readable
from posterity.saved.manuscript import add_manuscripts
from posterity.saved.result import SavedResult
from posterity.saved.writeup import write_up
from posterity.tables import Source
from posterity.tables.writing import TableFormat
from posterity_cli.terminal import say

if TYPE_CHECKING:
    from posterity_client import Client

_BATCH_RECORD = "batch.json"


def write_folder(
    folder: Path,
    kind: Kind[Any],
    result: Result,
    record: Mapping[str, Any],
    *,
    table_format: TableFormat,
    data: Source | None,
    with_figures: bool = True,
) -> None:
    """Write a result's tables and figures, the result itself, and the record of its inputs."""
    with _replacing(folder, table_format, sparing=data.path if data else None) as draft:
        result.save(draft / EXACT_COPY)
        saved = SavedResult(draft / EXACT_COPY)
        write_readable(
            draft, kind, saved, table_format=table_format, data=data, with_figures=with_figures
        )
        if kind.manuscript and with_figures:
            methods = write_up(
                kind,
                parameters=record["parameters"],
                summary=saved.head["summary"],
                prior=record["prior"] and build_prior(record["prior"]),
                software=record["software"],
            )
            add_manuscripts(draft, kind, result, methods)
        written = sorted(file.name for file in draft.iterdir())
        (draft / RECORD).write_text(json.dumps({**record, "written": written}, indent=1), "utf-8")


def fetch_folder(folder: Path, client: "Client", run_id: int, table_format: TableFormat) -> None:
    """Write the same for a stored run. The server makes the files, and they come as a stream."""
    with _replacing(folder, table_format) as draft:
        archive = client.export(run_id, draft / "run.zip", table_format=table_format, inputs=False)
        with zipfile.ZipFile(archive) as packed:
            packed.extractall(draft)


def folder_for(out: Path, position: int, label: str) -> Path:
    """Return where `--out` puts one of several results."""
    return out / f"{position}-{as_file_name(label)}"


def record_batch(out: Path, folders: Mapping[str, Path]) -> None:
    """Say which of a folder's results are its latest batch's, so that `--from` reads just those."""
    names = {label: folder.name for label, folder in folders.items()}
    (out / _BATCH_RECORD).write_text(json.dumps(names, indent=1), "utf-8")


def folders_in(folder: Path) -> dict[str, Path]:
    """Return a batch's results by their labels, or else the folder's own by its name."""
    if (record := record_in(folder)) or not (folder / _BATCH_RECORD).is_file():
        return {str((record or {}).get("name") or folder.resolve().name): folder}
    try:
        names = TypeAdapter(dict[str, str]).validate_json((folder / _BATCH_RECORD).read_bytes())
    except ValidationError:
        raise InputError(f"{folder} is not a folder that --out wrote.") from None
    return {label: folder / name for label, name in names.items()}


def read_folder(folder: Path) -> tuple[str, Result]:
    """Return the kind and the result that `--out` or `export` wrote."""
    record = record_in(folder)
    if record is None or not (folder / EXACT_COPY).is_dir():
        raise InputError(f"{folder} is not a folder that --out wrote.")
    return record["kind"], SavedResult(folder / EXACT_COPY).open()


def prior_in(folder: Path) -> Prior:
    """Return the prior that the result in a folder learned."""
    kind, result = read_folder(folder)
    if result.learned_prior is None:
        raise InputError(f"{folder} holds a result of {kind}, and no prior.", field="prior")
    return result.learned_prior


def record_in(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and {"kind", "written"} <= record.keys() else None


@contextmanager
def _replacing(
    folder: Path, table_format: TableFormat, *, sparing: Path | None = None
) -> Iterator[Path]:
    """Yield a draft, whose record then says what goes into the folder.

    An earlier result in the folder is replaced. Any other file in the way is renamed, not lost.
    """
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield (draft := Path(scratch))
        earlier, record = record_in(folder), record_in(draft)
        assert record is not None
        replaced = (RECORD, *earlier["written"]) if earlier else ()
        written = [file.name for file in draft.iterdir() if file.name in record["written"]]
        for file in list(folder.iterdir()):
            if file.name in replaced and not (sparing and file.samefile(sparing)):
                file.rename(draft / f"earlier {file.name}")
        for name in (*written, RECORD):
            _move_aside(folder / name)
            (draft / name).rename(folder / name)
            if table_format == "xlsx" and name.endswith(".csv"):
                say(f"{name} is too long for Excel, and so is CSV.", aside=True)
    say(f"Wrote the tables and figures to {folder}.", aside=True)


def _move_aside(file: Path) -> None:
    if file.exists():
        names = (file.with_stem(f"{file.stem}.old{number}") for number in count(1))
        kept = file.rename(next(name for name in names if not name.exists()))
        say(f"Renamed the {file.name} that was there to {kept.name}.", aside=True)
