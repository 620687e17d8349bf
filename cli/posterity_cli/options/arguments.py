"""What the words typed for a file, a prior or a run stand for."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from posterity.errors import InputError
from posterity.priors import Prior, build_prior, parse_prior

if TYPE_CHECKING:
    from posterity.tables import Source

PRIOR_SPELLINGS = (
    "flat, normal:MEAN,VARIANCE, a statement such as '1% of odds ratios exceed 3', "
    "builtin:NAME, doublethink:MU,H, a file of effect,weight or odds_ratio,weight, a prior's JSON "
    "or a .json file of it, or a folder that learn-prior --out wrote"
)


def is_file(text: str) -> bool:
    """Return whether a text names a file. One too long to be a path does not."""
    return os.path.isfile(text)  # noqa: PTH113


def source_at(text: str) -> "Source":
    """Return the file at a path."""
    from posterity.tables import Source

    if not is_file(text):
        raise InputError(f"There is no file at {text}.")
    if not os.access(text, os.R_OK):
        raise InputError(f"You may not read {text}.")
    return Source.at(Path(text))


def one_file(texts: Sequence[str]) -> str:
    """Return one path, or dataset's name, for what was typed as a table.

    Standard input is saved and several files are packed, in a folder that goes with the command.
    """
    if len(texts) == 1 and texts[0] != "-":
        return texts[0]
    folder = Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))
    if len(texts) == 1:
        with (folder / "standard input").open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        return file.name
    from posterity.tables.formats.archives import pack

    paths = [source_at(text).path for text in texts]
    archive = folder / f"{paths[0].name} and {len(paths) - 1} more.zip"
    pack(paths, archive)
    return str(archive)


def prior_or_name(text: str) -> Prior | str:
    """Return the prior that a text spells out or that its file or folder holds, or the text."""
    if text.lstrip().startswith("{"):
        return _prior_in_json(text, "The prior")
    if prior := parse_prior(text):
        return prior
    if is_file(f"{text}/run.json"):
        from posterity_cli.result_folders import prior_in

        return prior_in(Path(text))
    if not is_file(text):
        return text
    if text.lower().endswith(".json"):
        return _prior_in_json(source_at(text).path.read_bytes(), text)
    from posterity.tables import read_prior

    return read_prior(source_at(text))


def _prior_in_json(text: str | bytes, name: str) -> Prior:
    try:
        fields = json.loads(text)  # which takes a byte-order mark and UTF-16
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.", field="prior") from None
    return build_prior(fields)


def run_or_prior(text: str) -> int | str:
    """Return a run's id, or else the text. A prior whose name is a number needs its `@`."""
    return int(text) if text.isascii() and text.isdecimal() else text


def run_id(text: str) -> int:
    """Return the id of a stored run."""
    if not (text.isascii() and text.isdecimal()):
        raise InputError(f"{text!r} is not a run's id, which is a number such as 12.")
    return int(text)
