"""Figures, drawn from a stored result."""

from posterity.kinds.doublethink.figures.manhattan import draw_manhattan
from posterity.kinds.doublethink.figures.traces import draw_traces
from posterity.kinds.doublethink.figures.variables import draw_effects, draw_inclusion

FIGURES = {
    "manhattan": draw_manhattan,
    "effects": draw_effects,
    "inclusion": draw_inclusion,
    "traces": draw_traces,
}
