"""The chains' paths."""

from typing import TYPE_CHECKING

import numpy as np

from posterity.drawing import BLUE, new_figure
from posterity.kinds.doublethink.figures.common import PALE
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
            style = {"color": PALE if number else BLUE, "zorder": 2 if number else 3, "lw": 0.7}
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
