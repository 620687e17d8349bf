"""What the figures show."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from posterity.drawing import render
from posterity.kind import Job
from posterity.kinds.doublethink import KIND
from posterity.stages import run_here
from tests.core.doublethink.cases import small_cohort

ODD_NAME = r"cost $\x$ <b>"


def run(table, **options):
    return run_here(
        KIND.stages(Job(parameters=KIND.parse({"outcome": "y", **options}), files={"data": table}))
    )


@pytest.fixture(scope="module")
def exact():
    return run(small_cohort(2000).rename(columns={"stroke": ODD_NAME}))


def test_the_manhattan_plots_two_axes_agree(exact):
    odds, p_values = KIND.figures["manhattan"](exact).axes
    assert odds.get_ylim() == p_values.get_ylim()
    prior_odds = 11 * 0.1 / np.sqrt(2001)
    for place, label in list(zip(p_values.get_yticks(), p_values.get_yticklabels(), strict=True))[
        :6
    ]:
        p = stats.chi2.sf(2 * np.log(10**place / prior_odds), 1)
        assert -np.log10(p) == pytest.approx(float(label.get_text()))


def test_a_line_rises_from_a_groups_best_member_to_its_odds(exact):
    variables = exact.tables["variables"]["log10_odds"]
    group = exact.tables["groups"].set_index("group")["log10_odds"]["weight,waist"]
    lines = [line.get_xydata().tolist() for line in KIND.figures["manhattan"](exact).axes[0].lines]
    lead = variables[:2].idxmax()
    assert [[lead, variables[lead]], [lead, group]] in lines


def test_the_forest_plot_has_odds_ratios(exact):
    axes = KIND.figures["effects"](exact).axes[0]
    lines = {text.get_text(): text.get_position()[1] for text in axes.texts}
    assert {"Discovered", "Cases / total", "Adjusted odds ratio\n(95% CI)"} <= lines.keys()
    assert not any("noise" in text for text in lines)
    effect = exact.tables["effects"].set_index("column").loc[ODD_NAME].iloc[1]
    line = lines[ODD_NAME] + 2
    assert lines[effect["adjusted"]] == line
    drawn = [one.get_xydata().tolist() for one in axes.lines]
    assert [[effect["lower"], line], [effect["upper"], line]] in drawn


def test_a_figure_with_nothing_to_show_is_left_out(exact):
    assert KIND.figures["traces"](exact) is None
    assert KIND.figures["effects"](run(small_cohort()[["noise", "y"]])) is None


def test_every_figure_says_if_the_run_has_not_converged():
    table = small_cohort(family="gaussian").rename(columns={"weight": ODD_NAME})
    table = table.assign(
        **{f"x{i}": np.random.default_rng(i + 1).normal(size=600) for i in range(40)}
    )
    table["y"] += table["x0"] ** 2
    result = run(table, max_draws=256, large_odds=False)
    result = replace(result, summary={**result.summary, "converged": False})
    for draw in KIND.figures.values():
        assert b"(not converged)" in render(draw, result, "svg")
