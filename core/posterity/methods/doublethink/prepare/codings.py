"""How a column's terms stand for its values, so that an effect can be given in those."""

from collections.abc import Mapping
from typing import Literal, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel

from posterity.cohorts.columns import Choices, Column
from posterity.cohorts.directory import Directory
from posterity.errors import InputError, suggest
from posterity.methods.doublethink.prepare.encoding import Encoded

_T = TypeVar("_T")
_STEPS = (1e-9, 100)  # as shares of a column's range


class Coding(BaseModel):
    """It quotes the data, so it goes no further than the steps of the analysis."""

    kind: Literal["number", "factor", "choices"]
    span: tuple[float, float] = (0.0, 1.0)
    """A number's least and greatest values."""
    levels: dict[str, str] = {}
    """Each level that may be shown, with the name of its indicator, or none for a baseline."""

    @classmethod
    def of(cls, column: Column, encoded: Encoded) -> Self:
        if encoded.number is not None:
            return cls(kind="number", span=(encoded.number.min(), encoded.number.max()))
        if not isinstance(column.values, pd.Categorical):
            no, yes = ("no", "yes") if column.values.dtype == bool else ("0", "1")
            return cls(kind="factor", levels={no: "", yes: column.name})
        levels = {name.removeprefix(f"{column.name}:"): name for name in encoded.names}
        if isinstance(column, Choices):
            return cls(kind="choices", levels=levels)
        if len(levels) == 1 and not encoded.n_pooled:
            other = np.argmin(encoded.indicators[0] | column.is_missing)
            levels = {str(column.values[other]): "", **levels}
        return cls(kind="factor", levels=levels)


def references_in(codings: Mapping[str, Coding], asked: Mapping[str, str]) -> dict[str, str]:
    """Return the option `reference` as the table spells it, or refuse it."""
    found = _by_column(codings, asked, "reference")
    for column, typed in found.items():
        coding = codings[column]
        if coding.kind == "number":
            if not coding.span[0] <= pd.to_numeric(typed, errors="coerce") <= coding.span[1]:
                message = f"The reference for {column!r} must be a number within its range."
                raise InputError(message, field="reference")
        elif coding.kind == "choices":
            message = f"{column!r} has several answers in a row, and so no one reference."
            raise InputError(message, field="reference")
        elif typed not in coding.levels:
            alike = [level for level in coding.levels if level.casefold() == typed.casefold()]
            if len(alike) != 1:
                fault = f"{typed!r} is not a level of {column!r}, or is too rare to compare with."
                raise InputError(f"{fault} {suggest(typed, coding.levels)}", field="reference")
            found[column] = alike[0]
    return found


def units_in(codings: Mapping[str, Coding], asked: Mapping[str, float]) -> dict[str, float]:
    """Return the option `per` as the table spells it, or refuse it."""
    found = _by_column(codings, asked, "per")
    for column in found:
        if codings[column].kind != "number":
            message = f"{column!r} is not a measurement, so it has a reference and no unit."
            raise InputError(message, field="per")
        if not _STEPS[0] <= found[column] / np.ptp(codings[column].span) <= _STEPS[1]:
            message = f"A step of {found[column]:g} is out of all proportion to {column!r}."
            raise InputError(f"{message} Give one in that column's own units.", field="per")
    return found


def _by_column(codings: Mapping[str, Coding], asked: Mapping[str, _T], field: str) -> dict[str, _T]:
    directory = Directory(list(codings), "The model")
    return {column: asked[name] for name in asked for column in directory.find([name], field)}
