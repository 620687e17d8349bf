"""The posterior's density, with the range shaded."""

from typing import TYPE_CHECKING

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.notation import format_chance
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def density(result: Result) -> "Figure":
    """Draw the posterior, over the prior if that came from an earlier result."""
    summary, curve = result.summary, result.tables["density"]
    value, height = curve["value"], curve["posterior"]
    figure, axes = new_figure()
    axes.plot(value, height, color=BLUE, label="Posterior")
    if "prior" in curve:
        axes.plot(value, curve["prior"], "--", color=GREY, label="Prior, from earlier results")
    lower, upper = summary["lower"], summary["upper"]
    inside = value.between(
        value.min() if lower is None else lower, value.max() if upper is None else upper
    )
    chance = format_chance(summary["idealistic"])
    axes.fill_between(
        value[inside], height[inside], color=BLUE, alpha=0.25, lw=0, label=f"In the range: {chance}"
    )
    axes.plot(
        [summary["credible_lower"], summary["credible_upper"]],
        [0, 0],
        color=BLUE,
        linewidth=5,
        solid_capstyle="butt",
        clip_on=False,
        zorder=3,
        label=f"{100 * summary['level']:g}% credible interval",
    )
    if value.min() <= summary["null"] <= value.max():
        axes.axvline(summary["null"], color=ORANGE, ls=":", label=f"Null: {summary['null']:g}")
    axes.margins(x=0)
    axes.set(ylim=(0, None), xlabel=f"True {summary['quantity']}", ylabel="Probability density")
    axes.set_title(f"Where the true {summary['quantity']} lies")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
