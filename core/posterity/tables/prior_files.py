"""A prior from a table of effects or odds ratios, with their weights."""

import numpy as np

from posterity.errors import InputError
from posterity.priors import MOST_ATOMS, Prior, build_prior
from posterity.tables.formats import open_table
from posterity.tables.source import Source

_EFFECT_NAMES = ("effect", "effects", "effect_size", "d")
_ODDS_RATIO_NAMES = ("odds_ratio", "odds_ratios", "or")
_WEIGHT_NAMES = ("weight", "weights", "probability", "prob", "count")
_FREQUENCY_NAMES = ("frequency", "freq", "maf", "exposure")


def read_prior(source: Source) -> Prior:
    """Read a table of `effect,weight`, or of `odds_ratio,weight` and perhaps `frequency`."""
    table = open_table(source)
    effects, odds_ratios = table.first_of(_EFFECT_NAMES), table.first_of(_ODDS_RATIO_NAMES)
    weights = table.first_of(_WEIGHT_NAMES)
    if weights is None or (effects is None) == (odds_ratios is None):
        raise InputError(
            f"A prior's table needs a column 'weight', and either 'effect' or 'odds_ratio'. "
            f"{table.name} has {', '.join(map(repr, table.columns[:12]))}.",
            field="prior",
        )
    wanted = {"effects": effects, "odds_ratios": odds_ratios, "weights": weights}
    if odds_ratios:
        wanted["frequencies"] = table.first_of(_FREQUENCY_NAMES)
    columns = {field: column for field, column in wanted.items() if column}

    cells = table.read(columns.values())
    if cells.n_rows > MOST_ATOMS:
        message = f"{table.name} has more than the {MOST_ATOMS:,} rows that a prior may have."
        raise InputError(message, field="prior")
    fields = {}
    for field, column in columns.items():
        values = cells.numbers(column)
        is_valid, expected = {
            "effects": (np.isfinite(values), "an effect"),
            "odds_ratios": (np.isfinite(values) & (values > 0), "an odds ratio above 0"),
            "weights": (np.isfinite(values) & (values >= 0), "a weight of 0 or more"),
            "frequencies": ((values > 0) & (values < 1), "a frequency between 0 and 1"),
        }[field]
        if not is_valid.all():
            raise cells.complaint(column, int(is_valid.argmin()), f"is not {expected}")
        fields[field] = values.tolist()
    return build_prior({"form": "effects" if effects else "odds-ratios", **fields})
