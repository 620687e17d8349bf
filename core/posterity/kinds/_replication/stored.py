"""A forecast as a result keeps it, so that it can be scored or learned from later."""

import json
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Arrays, Floats
from posterity.methods.replication.model import ReplicationModel
from posterity.methods.replication.sizes import DFS, ERRORS, SIZES, Sizes
from posterity.priors import as_effect_prior, build_prior
from posterity.result import Result


def attach(model: ReplicationModel) -> Arrays:
    """Return the attachments from which `model_in` restores the model."""
    return {"prior": np.array(model.prior.model_dump_json())}


def model_in(result: Result) -> ReplicationModel:
    """Return the model under which a result of `intervals` was made."""
    summary = result.summary
    return ReplicationModel(
        prior=as_effect_prior(build_prior(json.loads(str(result.attachments["prior"])))),
        family=summary["family"],
        given_sides=summary["sides"],
        alpha=summary["alpha"],
    )


def size_columns(sizes: Sizes) -> dict[str, Any]:
    """Return sizes as columns, under the names that a file would give them."""
    columns = dict(sizes.named)
    for name, values in sizes.dfs.items():
        columns |= zip(_df_columns(name, len(values)), values, strict=True)
    return columns if sizes.direction is None else columns | {"direction": sizes.direction}


def size_names() -> list[str]:
    """Return every name that `size_columns` may give."""
    dfs = [column for name in DFS for count in (1, 2) for column in _df_columns(name, count)]
    return [*SIZES, *ERRORS, *dfs, "direction"]


def sizes_in(table: pd.DataFrame) -> Sizes:
    """Undo `size_columns`."""

    def numbers(name: str) -> Floats:
        return table[name].to_numpy(np.float64, na_value=np.nan)

    df_columns = ((name, _df_columns(name, count)) for name in DFS for count in (1, 2))
    return Sizes(
        named={name: numbers(name) for name in (*SIZES, *ERRORS) if name in table},
        dfs={name: tuple(map(numbers, found)) for name, found in df_columns if found[0] in table},
        direction=numbers("direction") if "direction" in table else None,
    )


def _df_columns(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [name.replace("df", f"df{place}") for place in (1, 2)]
