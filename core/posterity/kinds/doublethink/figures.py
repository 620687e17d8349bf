"""Doublethink's figures, drawn from a stored result."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats
from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.kinds.doublethink.forest import draw_curves, draw_effects
from posterity.kinds.doublethink.titles import LONGEST_NAME, shortened, title_of
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKED = 40
_MOST_ANNOTATED = 20
_LEAST_GAIN = 0.05  # in log10 odds: a shorter line would hide under its marker
_LINEAR_UP_TO = 2.0  # log10 odds
_MOST_ROWS = 25
_PALE = "#BBBBBB"


def draw_manhattan(result: Result) -> "Figure":
    """Draw each variable's odds and adjusted P, with a line up to the odds of its group."""
    variables, threshold = result.tables["variables"], math.log10(result.summary["tau"])
    heights, is_bound = _log10_odds(variables)
    floor = min(-2.0, threshold - 1)
    heights = np.fmax(heights, floor)
    figure, axes = new_figure(9, 4.8)

    colours = np.where(heights > threshold, BLUE, np.where(heights > floor, GREY, _PALE))
    places = np.arange(len(variables))
    for marker, some in (("o", ~is_bound | (heights < 0)), ("^", is_bound & (heights >= 0))):
        sizes = np.where(heights[some] > floor, 20, 20 if len(places) <= _MOST_TICKED else 5)
        axes.scatter(
            places[some], heights[some], sizes, colours[some], marker=marker, lw=0, zorder=3
        )
    names = _names_of(variables)
    tops = {int(at): (heights[at], names[at]) for at in np.flatnonzero(heights > threshold)}
    for at, (height, name) in _group_gains(result, heights).items():
        axes.plot([at, at], [heights[at], height], color=ORANGE, linewidth=1)
        axes.plot(at, height, "_", color=ORANGE, markersize=7, markeredgewidth=1.4)
        if height > threshold:
            tops[at] = (height, name)
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=0.8, zorder=0)

    top = max(axes.dataLim.y1, threshold + 1)
    _set_evidence_axes(axes, result, floor, top)
    if len(names) <= _MOST_TICKED:
        axes.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor")
    else:
        axes.set_xlabel("Variable, in the table's order")
    _name_the_marks(axes, result, has_bounds=bool((is_bound & (heights > 0)).any()))
    figure.legend(loc="outside lower center", ncols=4)
    axes.set_title(title_of(result))
    if len(names) > _MOST_TICKED:
        _annotate(figure, axes, tops)
    return figure


def _group_gains(result: Result, heights: Floats) -> dict[int, tuple[float, str]]:
    """Return the odds and name of the best group that each variable leads, if it gains by it."""
    variables, groups = result.tables["variables"], result.tables["groups"]
    place_of = {name: place for place, name in enumerate(variables["variable"])}
    names, gains = _names_of(variables), dict[int, tuple[float, str]]()
    for members, height in zip(groups["members"], _log10_odds(groups)[0], strict=True):
        lead = max((place_of[name] for name in members), key=lambda place: heights[place])
        if height > max(heights[lead] + _LEAST_GAIN, gains.get(lead, (-math.inf,))[0]):
            gains[lead] = (height, f"{names[lead]} +{len(members) - 1}")
    return gains


def _set_evidence_axes(axes: "Axes", result: Result, floor: float, top: float) -> None:
    """Put odds on the left and P on the right, on a scale that compresses overwhelming odds."""
    ticks = [-2, -1, 0, 1, 2, 3, 5, *(k * 10**e for e in range(1, 7) for k in (1, 2, 5))]
    powers = np.array([2, 3, 4, 6, *(k * 10**e for e in range(1, 7) for k in (1, 2, 5))])
    at = Thresholds.of(result.summary).log10_odds(-powers.astype(float))
    odds_words = ["≤−2" if tick == floor else f"{tick:,}".replace("-", "−") for tick in ticks]
    for side, places, words, title in (
        (axes, ticks, odds_words, "log₁₀ posterior odds"),
        (axes.twinx(), at, [f"{power:,}" for power in powers], "−log₁₀ adjusted P"),
    ):
        side.set_yscale("asinh", linear_width=_LINEAR_UP_TO)
        side.set_yticks(places, words)
        side.minorticks_off()
        side.set(ylim=(floor - 0.2, 1.25 * top), ylabel=title)
    side.spines["right"].set_visible(True)


def _name_the_marks(axes: "Axes", result: Result, *, has_bounds: bool) -> None:
    axes.plot([], [], "o", color=BLUE, markersize=4, label="variable")
    if has_bounds:
        axes.plot([], [], "^", color=BLUE, markersize=4, label="at least")
    axes.plot([], [], color=ORANGE, linewidth=1, label="gain from testing it with its group")
    axes.plot([], [], "--", color=GREY, linewidth=0.8, label=f"odds of {result.summary['tau']:.3g}")


def _annotate(figure: "Figure", axes: "Axes", tops: dict[int, tuple[float, str]]) -> None:
    """Name the highest points, each at the nearest place where it covers no other name."""
    from matplotlib.transforms import Bbox

    figure.draw_without_rendering()
    points = [axes.transData.transform((at, height)) for at, (height, _) in tops.items()]
    taken = [Bbox(np.array([point - 3, point + 3])) for point in points]
    frame = axes.get_window_extent()
    for at in sorted(tops, key=lambda at: -tops[at][0])[:_MOST_ANNOTATED]:
        height, name = tops[at]
        text = axes.annotate(name, (at, height), (0, 0), textcoords="offset points", fontsize=7.5)
        text.set(va="center", in_layout=False)
        for rise, side in ((rise, side) for rise in (0, 8, -8, 16, -16) for side in (1, -1)):
            text.set(position=(5 * side, rise), ha="left" if side > 0 else "right")
            box = text.get_window_extent()
            if frame.x0 <= box.x0 and box.x1 <= frame.x1 and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            text.remove()


def draw_inclusion(result: Result) -> "Figure":
    """Draw the largest inclusion probabilities, with two Monte Carlo errors either side."""
    top = result.tables["variables"].nlargest(_MOST_ROWS, "pip")[::-1]
    threshold = 1 - result.summary["fdr"]
    figure, axes = new_figure(height=1.2 + 0.2 * len(top))
    colours = [BLUE if pip > threshold else GREY for pip in top["pip"]]
    axes.barh(range(len(top)), top["pip"], xerr=2 * top["pip_se"], color=colours)
    axes.set_yticks(range(len(top)), _names_of(top))
    axes.axvline(threshold, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(-0.6, len(top) - 0.4), xlabel="Posterior inclusion probability")
    figure.suptitle(title_of(result), x=0.01, ha="left", fontsize=11)
    return figure


def draw_traces(result: Result) -> "Figure | None":
    """Draw each chain's path, with one picked out, and beside it where each spent its time."""
    traces = result.tables.get("traces")
    if traces is None or traces.empty:
        return None
    figure, placeholder = new_figure(8, 4.6)
    placeholder.remove()
    grid = figure.subplots(2, 2, sharex="col", sharey="row", width_ratios=(5, 1))
    traces = traces.assign(log_weight=traces["log_weight"] - traces["log_weight"].max())
    titles = {"log_weight": "Log weight, less the best", "size": "Variables in the model"}
    for (path, spread), (column, title) in zip(grid, titles.items(), strict=True):
        low, high = traces[column].min(), traces[column].max()
        edges = np.arange(low - 0.5, high + 1) if column == "size" else np.linspace(low, 1e-9, 25)
        for number, (_, chain) in enumerate(traces.groupby("chain")):
            style = {"color": _PALE if number else BLUE, "zorder": 2 if number else 3, "lw": 0.7}
            path.plot(chain["draw"], chain[column], **style)
            shares = np.histogram(chain[column], edges)[0] / len(chain)
            spread.stairs(shares, edges, orientation="horizontal", **style)
        path.set_ylabel(title)
    grid[1, 0].yaxis.get_major_locator().set_params(integer=True)
    grid[1, 0].set_xlabel("Draw")
    grid[1, 1].set_xlabel("Share of draws")
    verdict = "converged" if result.summary["converged"] else "not converged"
    grid[0, 0].set_title(f"{traces['chain'].nunique()} chains, the first in blue ({verdict})")
    return figure


def _names_of(variables: pd.DataFrame) -> list[str]:
    """Return each variable's label where it has one that fits, and otherwise its name."""
    names = variables["variable"]
    return [
        label if isinstance(label, str) and len(label) <= LONGEST_NAME else shortened(name)
        for name, label in zip(names, variables.get("label", names), strict=True)
    ]


def _log10_odds(table: pd.DataFrame) -> tuple[Floats, Bools]:
    """Return the odds or else their lower bound, and which are not exact."""
    lower = table["log10_odds_bound"].where(table["log10_odds_bound"] > 0)
    return table["log10_odds"].fillna(lower).to_numpy(float), table["log10_odds"].isna().to_numpy()


FIGURES = {
    "effects": draw_effects,
    "curves": draw_curves,
    "manhattan": draw_manhattan,
    "inclusion": draw_inclusion,
    "traces": draw_traces,
}
