"""A forecast as a result keeps it, so that it can be scored or learned from later."""

import json
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Arrays, Floats
from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import DFS, ERRORS, SIZES, Design
from posterity.priors import as_effect_prior, build_prior
from posterity.result import Result


def attach(question: Question) -> Arrays:
    """Return the attachments from which `question_of` restores a question."""
    return {"prior": np.array(question.prior.model_dump_json())}


def question_of(result: Result) -> Question:
    """Return what a result of `intervals` answers."""
    summary = result.summary
    return Question(
        prior=as_effect_prior(build_prior(json.loads(str(result.attachments["prior"])))),
        family=summary["family"],
        given_sides=summary["sides"],
        level=summary["level"],
        alpha=summary["alpha"],
    )


def design_columns(design: Design) -> dict[str, Any]:
    """Return a design as columns, under the names that a file would give them."""
    columns = dict(design.sizes)
    for name, values in design.dfs.items():
        columns |= zip(_df_columns(name, len(values)), values, strict=True)
    return columns if design.direction is None else columns | {"direction": design.direction}


def design_in(table: pd.DataFrame) -> Design:
    """Undo `design_columns`."""

    def numbers(name: str) -> Floats:
        return table[name].to_numpy(np.float64, na_value=np.nan)

    df_columns = ((name, _df_columns(name, count)) for name in DFS for count in (1, 2))
    return Design(
        sizes={name: numbers(name) for name in (*SIZES, *ERRORS) if name in table},
        dfs={name: tuple(map(numbers, found)) for name, found in df_columns if found[0] in table},
        direction=numbers("direction") if "direction" in table else None,
    )


def _df_columns(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [name.replace("df", f"df{place}") for place in (1, 2)]
