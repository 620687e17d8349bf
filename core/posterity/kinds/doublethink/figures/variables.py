"""The likeliest variables, one to a row: their effects, and their probabilities."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from posterity.drawing import BLUE, GREY, new_figure
from posterity.kinds.doublethink.figures.common import log10_odds, names_of, title_of
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 25
_LEAST_PIP = 0.1
_EFFECT_SCALES = {
    "binomial": "Odds ratio",
    "poisson": "Rate ratio",
    "gaussian": "Difference in the outcome",
}


def draw_effects(result: Result) -> "Figure | None":
    """Draw the likeliest variables' effects, if they have one, with 95% intervals."""
    variables, family = result.tables["variables"], result.summary["family"]
    likely = variables[variables["effect"].notna() & (variables["pip"] >= _LEAST_PIP)]
    shown = likely.nlargest(_MOST_ROWS, "pip")[::-1]
    if shown.empty:
        return None
    reach = special.ndtri(0.975) * shown["effect_sd"].to_numpy()
    ends = shown["effect"].to_numpy() + np.outer([-1, 0, 1], reach)
    is_ratio = family != "gaussian"
    low, middle, high = np.exp(ends.clip(-200, 200)) if is_ratio else ends
    colours = np.where(log10_odds(shown)[0] > math.log10(result.summary["tau"]), BLUE, GREY)

    figure, axes = new_figure(8, 1.5 + 0.24 * len(shown))
    rows = np.arange(len(shown))
    axes.hlines(rows, low, high, colours.tolist(), linewidth=1.4)
    axes.scatter(middle, rows, 18, colours, marker="s", zorder=3)
    axes.axvline(float(is_ratio), color=GREY, linewidth=0.8, zorder=0)
    if is_ratio:
        _set_ratio_axis(axes)
    axes.set_yticks(rows, names_of(shown))
    axes.set_ylim(-0.7, len(shown) - 0.3)
    numbers = [
        f"{pip:.2f}    {_rounded(b, c - a)} ({_rounded(a, c - a)} to {_rounded(c, c - a)})"
        for a, b, c, pip in zip(low, middle, high, shown["pip"], strict=True)
    ]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(rows, numbers)
    for each in (axes, beside):
        each.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    beside.spines["right"].set_visible(False)
    axes.set_xlabel(
        f"{_EFFECT_SCALES[family]} for each unit of the column, if it has an effect\n"
        "(right: the probability that it has one, and the effect with its 95% interval)"
    )
    figure.suptitle(title_of(result), x=0.01, ha="left", fontsize=11)
    return figure


def draw_inclusion(result: Result) -> "Figure":
    """Draw the largest inclusion probabilities, with two Monte Carlo errors either side."""
    top = result.tables["variables"].nlargest(_MOST_ROWS, "pip")[::-1]
    threshold = 1 - result.summary["fdr"]
    figure, axes = new_figure(height=1.2 + 0.2 * len(top))
    colours = [BLUE if pip > threshold else GREY for pip in top["pip"]]
    axes.barh(range(len(top)), top["pip"], xerr=2 * top["pip_se"], color=colours)
    axes.set_yticks(range(len(top)), names_of(top))
    axes.axvline(threshold, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(-0.6, len(top) - 0.4), xlabel="Posterior inclusion probability")
    figure.suptitle(title_of(result), x=0.01, ha="left", fontsize=11)
    return figure


def _set_ratio_axis(axes: "Axes") -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    is_narrow, is_wide = high / low < 10, high / low > 1000
    decades = LogLocator(subs=(1,) if is_wide else (1, 2, 5))
    axes.xaxis.set_major_locator(MaxNLocator(6) if is_narrow else decades)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _rounded(value: float, width: float) -> str:
    """Return a number to the second digit of its interval's width."""
    decimals = 1 - math.floor(math.log10(width)) if width > 0 else 3
    return f"{value:.{max(decimals, 0)}f}" if abs(value) < 1e6 and decimals < 7 else f"{value:.3g}"
