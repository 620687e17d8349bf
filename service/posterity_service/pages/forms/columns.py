"""The top of a dataset, and which of its columns is taken for what."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from posterity.errors import InputError
from posterity.options import FileParameters
from posterity.scans.roles import ROLES
from posterity_client.records import Dataset, FirstRows
from posterity_service.context import caller
from posterity_service.operations.requests import checked
from posterity_service.operations.studies import datasets
from posterity_service.operations.studies.datasets import FirstRowsRange, roles_in
from posterity_service.pages.forms.analysis import AnalysisForm, reads_tests

_Rows: TypeAlias = list[dict[str, Any]]

_ROWS_SHOWN = 5
_ALWAYS_IN_VIEW = ("id", "p")


@dataclass(frozen=True, kw_only=True)
class Role:
    name: str
    meaning: str
    column: str | None
    in_view: bool


@dataclass(frozen=True, kw_only=True)
class Glimpse:
    dataset: Dataset
    top: FirstRows | None = None
    """None if the file is not a table."""
    abstracts_format: str | None = None
    trouble: InputError | None = None
    roles: tuple[Role, ...] = ()


def glimpse(form: AnalysisForm, slot: str, used: _Rows | None) -> Glimpse | None:
    """`used` is what the kind's own preview says of the columns, once it can give one."""
    if (dataset_id := form.dataset_id(slot)) is None:
        return None
    dataset, is_main = datasets.get_dataset(caller(), dataset_id), slot == "data"
    typed = {name: form.typed.get(name, "").strip() for name in FileParameters.model_fields}
    reading = {name: text for name, text in typed.items() if text and is_main}
    try:
        wanted = checked(FirstRowsRange, limit=_ROWS_SHOWN, **reading)
        top = datasets.first_rows(caller(), dataset_id, wanted)
    except InputError as error:
        if abstracts_format := datasets.abstracts_format(caller(), dataset_id):
            return Glimpse(dataset=dataset, abstracts_format=abstracts_format)
        return Glimpse(dataset=dataset, trouble=error)
    has_roles = is_main and (not form.kind or reads_tests(form.kind))
    roles = _roles(form, dataset_id, wanted, used) if has_roles else ()
    return Glimpse(dataset=dataset, top=top, roles=roles)


def _roles(
    form: AnalysisForm, dataset_id: int, reading: FileParameters, used: _Rows | None
) -> tuple[Role, ...]:
    found, meanings = form.roles, ROLES | {role: role for role in form.roles if role not in ROLES}
    if used:
        found = {row["role"]: row["column"] for row in used}
        meanings |= {row["role"]: row["meaning"] for row in used}
    else:
        with suppress(InputError):  # if it must be a table of tests, the check says what is wrong
            found = roles_in(caller(), dataset_id, chosen=form.roles, reading=reading)
    in_view = {*found, *form.roles, *(_ALWAYS_IN_VIEW if found or form.kind else ())}
    return tuple(
        Role(name=name, meaning=meaning, column=found.get(name), in_view=name in in_view)
        for name, meaning in meanings.items()
    )
