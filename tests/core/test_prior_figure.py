import numpy as np
import pytest
from scipy import integrate, stats

from posterity.drawing import render
from posterity.drawing.priors import draw_priors, outline
from posterity.priors import EffectTable, MixturePrior, builtin_priors, parse_prior


def test_a_normal_prior_is_drawn_by_its_variance():
    shape = outline(parse_prior("normal:0.1,0.04"))

    assert shape.density == pytest.approx(stats.norm.pdf(shape.values, 0.1, 0.2))


def test_a_statement_has_its_share_beyond_its_odds_ratio():
    shape = outline(parse_prior("5% of odds ratios exceed 2"))
    beyond = shape.values > 2

    share = integrate.trapezoid(shape.density[beyond], np.log(shape.values[beyond]))
    assert share == pytest.approx(0.05, abs=0.002)


def test_a_mixtures_null_is_kept_apart_from_its_density():
    shape = outline(MixturePrior(means=(0, 0), sds=(0, 2), weights=(3, 1)))

    assert shape.shares == pytest.approx([0.75])
    assert integrate.trapezoid(shape.density, shape.values) == pytest.approx(0.25, abs=0.001)


def test_a_tables_repeated_values_add_up():
    shape = outline(EffectTable(effects=(0.3, 0, 0.3), weights=(1, 6, 1)))

    assert dict(zip(shape.atoms, shape.shares, strict=True)) == pytest.approx({0: 0.75, 0.3: 0.25})


def test_priors_of_any_two_forms_can_be_drawn_together():
    texts = ("normal:0,0", "40% of odds ratios exceed 100", "doublethink:0.01,1")
    for text, entry in zip(texts, builtin_priors(), strict=False):
        assert b"<svg" in render(draw_priors, {"a": parse_prior(text), "b": entry.prior}, "svg")


@pytest.mark.parametrize("text", ["flat", "learn", "normal:1e308,1e308"])
def test_some_priors_have_no_picture(text):
    assert render(draw_priors, {"a": parse_prior(text)}, "svg") is None
