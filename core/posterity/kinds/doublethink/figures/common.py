"""What the figures share: names, odds and the title."""

import pandas as pd

from posterity.arrays import Bools, Floats
from posterity.result import Result

_LONGEST_NAME = 34
PALE = "#BBBBBB"


def title_of(result: Result) -> str:
    """Return a title that says what kind of effects these are, and whether to trust them."""
    caveat = "" if result.summary["converged"] else " (not converged)"
    outcome = _shortened(result.summary["outcome"])
    return f"Direct effects on {outcome}, given the other columns: not total or causal{caveat}"


def names_of(variables: pd.DataFrame) -> list[str]:
    """Return each variable's label where it has one that fits, and otherwise its name."""
    names = variables["variable"]
    return [
        label if isinstance(label, str) and len(label) <= _LONGEST_NAME else _shortened(name)
        for name, label in zip(names, variables.get("label", names), strict=True)
    ]


def log10_odds(table: pd.DataFrame) -> tuple[Floats, Bools]:
    """Return the odds or else their lower bound, and which are not exact."""
    lower = table["log10_odds_bound"].where(table["log10_odds_bound"] > 0)
    return table["log10_odds"].fillna(lower).to_numpy(float), table["log10_odds"].isna().to_numpy()


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2  # both ends, since a level's name comes last
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
