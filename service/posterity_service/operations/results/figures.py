"""A run's figures. A kind may have one that only some of its results can fill.

Only one thread can draw at a time, and a result never changes, so what was drawn is remembered.
"""

from functools import lru_cache
from pathlib import Path

from posterity.drawing import FigureFormat, drawable, render
from posterity.errors import suggest
from posterity.saved.result import SavedResult
from posterity_service.operations.errors import NotFoundError
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller
from posterity_service.operations.runs.runs import succeeded_run
from posterity_store.inputs import StoredResult


def figure_names(caller: Caller, run_id: int) -> tuple[str, ...]:
    return _drawable(*_kind_and_folder(caller, run_id))


def draw_figure(caller: Caller, run_id: int, name: str, file_format: FigureFormat) -> bytes:
    kind, folder = _kind_and_folder(caller, run_id)
    if name not in (figures := kind_named(kind).figures):
        message = f"{kind} has no figure called {name!r}. {suggest(name, figures)}"
        raise NotFoundError(message, field="figure")
    if (file := _drawn(kind, folder, name, file_format)) is None:
        raise NotFoundError(f"Run {run_id} has nothing to show in {name!r}.", field="figure")
    return file


def _kind_and_folder(caller: Caller, run_id: int) -> tuple[str, Path]:
    with caller.database.reading() as session:
        result = StoredResult.of(succeeded_run(session, caller.access, run_id))
    return result.kind, result.saved(caller.storage).folder


@lru_cache(maxsize=1024)
def _drawable(kind: str, folder: Path) -> tuple[str, ...]:
    return drawable(kind_named(kind).figures, SavedResult(folder).open())


@lru_cache(maxsize=512)  # a figure is some 100 kB, however long its table
def _drawn(kind: str, folder: Path, name: str, file_format: FigureFormat) -> bytes | None:
    return render(kind_named(kind).figures[name], SavedResult(folder).open(), file_format)
