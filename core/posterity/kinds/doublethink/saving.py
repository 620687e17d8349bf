"""The library's way to a manuscript."""

import os
from pathlib import Path
from typing import cast, get_args

from posterity.errors import InputError
from posterity.kinds.doublethink import KIND
from posterity.kinds.doublethink.report import as_result
from posterity.methods.doublethink import DoublethinkResult
from posterity.saved.manuscript import ManuscriptFormat, write_manuscript
from posterity.saved.writeup import write_up
from posterity.software import software_versions


def save_manuscript(result: DoublethinkResult, path: os.PathLike[str] | str) -> Path:
    """Save a Doublethink result's journal table, flow and methods paragraph.

    Args:
        result: What `doublethink` returned.
        path: A file that ends in `.docx`, which also gets the figures, or in `.xlsx`.

    Raises:
        InputError: If it ends otherwise.
    """
    path, stored = Path(path), as_result(result)
    if (suffix := path.suffix[1:].lower()) not in get_args(ManuscriptFormat):
        raise InputError(f"{path.name} must end in .docx or .xlsx.", field="path")
    methods = write_up(
        KIND,
        parameters=result.options.model_dump(),
        summary=stored.head()["summary"],
        prior=None,
        software=software_versions(),
    )
    write_manuscript(path, cast(ManuscriptFormat, suffix), KIND, stored, methods)
    return path
