"""The chance that a finding is real, against the threshold."""

from typing import TYPE_CHECKING

import numpy as np

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.notation import format_alpha, format_chance
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def curve(result: Result) -> "Figure":
    """Draw the chance and the power at every threshold, and mark the one that was asked about."""
    summary, table = result.summary, result.tables["curve"]
    figure, axes = new_figure()
    x = np.log10(table["alpha"])
    axes.plot(x, 100 * table["posterior_probability"], color=BLUE, label="Chance that it is real")
    power = "Power" if summary["prior"] else "Power, held fixed"
    axes.plot(x, 100 * table["power"], "--", color=GREY, label=power)
    chance = summary["posterior_probability"]
    axes.plot(
        np.log10(summary["alpha"]),
        100 * chance,
        "o",
        color=ORANGE,
        clip_on=False,
        label=f"{format_chance(chance)} at P < {format_alpha(summary['alpha'])}",
    )
    axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter(lambda exponent, _: format_alpha(10.0**exponent))
    axes.yaxis.set_major_formatter("{x:.0f}%")
    axes.set(xlim=(x.min(), x.max()), ylim=(0, 101), xlabel="Threshold, alpha")
    axes.set_title("The chance that a finding with P < alpha is real")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
