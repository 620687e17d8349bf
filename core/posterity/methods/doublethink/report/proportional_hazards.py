"""Whether each column's hazard ratio stays the same over time (Grambsch and Therneau 1994)."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import columns_of, matrix_of
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.regression import regress
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.notation import some_of

_LEVEL = 0.05  # shared among the columns


def check(prepared: Prepared, models: Mapping[str, Sequence[int]]) -> pd.DataFrame:
    """Test each column in its model, for a trend in the sum of its fitted terms.

    A column that its model lacks, as a stand-in's does, is added to it as a line or as its levels.
    """
    terms, rows = prepared.terms, dict[str, tuple[float, float]]()
    holding = {name: _with_column(prepared.info, model, name) for name, model in models.items()}
    for model in dict.fromkeys(holding.values()):
        held = columns_of(prepared.whole, model)
        owners = np.where(terms.shapes[held] == Shape.GAP, -1, terms.owners[held])
        trends = _Trends(prepared.whole, held)
        for name in (name for name in models if holding[name] == model):
            if (is_own := owners == prepared.info.owners.index(name)).any():
                rows[name] = trends.test(np.flatnonzero(is_own))
    names = [name for name in models if name in rows]
    statistics, changes = np.reshape([rows[name] for name in names], (-1, 2)).T
    p_values = special.chdtrc(1, statistics)
    trend = np.where(changes < 0, "weakens with time", "strengthens with time")
    verdicts = np.where(p_values * len(names) < _LEVEL, trend, "no clear change")
    return pd.DataFrame(
        {
            "column": pd.Series(names, dtype="str"),
            "verdict": pd.Series(verdicts, dtype="str").where(
                ~np.isnan(p_values), "cannot be told"
            ),
            "p_value": p_values,
            "chi_square": statistics,
            "change": changes,
        }
    )


def cautions(table: pd.DataFrame) -> Iterator[str]:
    changing = table[table["verdict"].str.endswith("with time")]
    for verdict, names in changing.groupby("verdict")["column"]:
        yield (
            f"Hazards are not proportional for {some_of(names.tolist())}: the effect {verdict}, so "
            "its hazard ratio is an average over this follow-up."
        )


def _with_column(info: DesignInfo, model: Sequence[int], name: str) -> tuple[int, ...]:
    own = info.variables_of.get(name, [])
    if not own or set(own) & set(model):
        return tuple(model)
    return (*model, *(own[:1] if info.shapes[own[0]] == Shape.LINE else own[1:] or own))


class _Trends:
    """Score tests of adding each term's product with time, on the Kaplan-Meier scale."""

    def __init__(self, design: Design, held: Ints) -> None:
        columns = matrix_of(design, held, slice(design.n_rows))
        self._slopes = regress(design, columns).coefficients
        hazards = Hazards(design, self._slopes @ columns)
        clock = _share_failed(design.times, hazards.rows)
        clock -= clock.mean()
        means = hazards.means(columns)
        plain, cross, squares = (
            columns * hazards.expected(by) @ columns.T - means * by @ means.T
            for by in (clock**0, clock, clock**2)
        )
        self._scores = (columns[:, hazards.rows] - means) @ clock
        self._variance = squares - cross @ np.linalg.pinv(plain, hermitian=True) @ cross
        self._span = 2 * np.abs(clock).mean()  # between the earlier events and the later

    def test(self, own: Ints) -> tuple[float, float]:
        """Return chi-square, and the change in the log hazard ratio as a share of its average."""
        slopes = self._slopes[own]
        score = slopes @ self._scores[own]
        variance = slopes @ self._variance[np.ix_(own, own)] @ slopes
        if not variance > 1e-6 * slopes @ slopes:  # as when all events are at one time
            return np.nan, np.nan
        return float(score**2 / variance), float(self._span * score / variance)


def _share_failed(times: Floats, events: Ints) -> Floats:
    """Return one less the Kaplan-Meier estimate of all rows, just before each event."""
    moments, places, n_events = np.unique(times[1, events], return_inverse=True, return_counts=True)
    n_entered, n_gone = (np.sort(each).searchsorted(moments) for each in times)
    # With late entry the first few may all fail, and the estimate would stay at 0 for good.
    lasting = np.where(n_entered - n_gone > n_events, 1 - n_events / (n_entered - n_gone), 1.0)
    return np.asarray(1 - np.append(1.0, lasting.cumprod())[places])
