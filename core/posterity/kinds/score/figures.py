"""Forecasts against what happened."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import special

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.result import Result, as_frame
from posterity.saved.result import groups_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_INTERVALS = 200


def calibration(result: Result) -> "Figure | None":
    """Draw each level's coverage, over the band in which chance alone would put it."""
    if "calibration" not in result.tables:
        return None
    table = result.tables["calibration"]
    level, n = table["level"], int(table["n"].iloc[0])
    figure, axes = _unit_square(f"Coverage of {n:,} replications")
    low, high = (np.ceil(special.bdtrik(q, n, level)) / n for q in (0.025, 0.975))
    axes.fill_between(level, low, high, color=GREY, alpha=0.15, lw=0, label="Within chance (95%)")
    axes.plot(level, table["coverage"], "o-", color=BLUE, label="This prior")
    if "flat_coverage" in table:
        axes.plot(level, table["flat_coverage"], "s-", color=GREY, ms=4, label="Flat prior")
    axes.set(xlabel="Level of the interval", ylabel="Share covered")
    axes.legend(loc="upper left")
    return figure


def reliability(result: Result) -> "Figure":
    """Draw the share of replications that succeeded against the chance that they were given."""
    figure, axes = _unit_square(f"Replications with P ≤ {result.summary['alpha']:g}")
    forecasts = result.tables["reliability"].groupby("forecast", sort=False)
    for (name, bands), colour in zip(forecasts, (BLUE, GREY), strict=False):
        x, y = bands["mean_chance"], bands["share_significant"]
        axes.plot(x, y, color=colour, label=str(name).capitalize())
        axes.scatter(x, y, 10 + 200 * bands["n"] / bands["n"].sum(), color=colour, clip_on=False)
    axes.set(xlabel="Chance that was forecast", ylabel="Share significant")
    axes.legend(loc="upper left")
    return figure


def outcomes(result: Result) -> "Figure":
    """Draw each interval with its replication, or an even spread of them, weakest first."""
    groups = groups_of(result, "scores", ["z_rep", "z_lower", "z_upper", "covered"])
    rows = as_frame(pa.concat_tables(groups)).dropna(subset="z_rep").sort_values("z_upper")
    title = f"{100 * result.summary['level']:g}% intervals and the replications"
    if len(rows) > _MOST_INTERVALS:
        title += f" ({_MOST_INTERVALS} of {len(rows):,})"
        rows = rows.iloc[np.linspace(0, len(rows) - 1, _MOST_INTERVALS).astype(int)]
    figure, axes = new_figure()
    x, covered = np.arange(len(rows)), rows["covered"].to_numpy(bool)
    axes.vlines(x, rows["z_lower"], rows["z_upper"], color=BLUE, alpha=0.35)
    axes.plot(x[covered], rows["z_rep"][covered], ".", color=BLUE, label="Covered")
    axes.plot(x[~covered], rows["z_rep"][~covered], "x", color=ORANGE, label="Missed")
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.set(xticks=[], xlabel="Findings, by their forecast", ylabel="Replication's z", title=title)
    axes.legend(loc="upper left")
    return figure


def _unit_square(title: str) -> tuple["Figure", "Axes"]:
    figure, axes = new_figure(4.6, 4.4)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlim=(0, 1), ylim=(0, 1), title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.0%}")
    return figure, axes
