"""The kind: its sentence, its hundred intervals, and what it refuses."""

import pytest
from scipy import stats

from posterity.drawing import render
from posterity.errors import InputError
from posterity.kinds.coverage import KIND
from posterity.priors import EffectTable, MixturePrior, NormalPrior
from tests.support.kinds import computed, submitted

STUDY = {"prior": "normal:0,0.01", "n": 100}


def test_the_headline_and_the_hundred_intervals():
    result = computed("coverage", **STUDY, p_max="0.001", level="0.8")
    assert result.headline == (
        "Among findings with P < 0.001, 80% intervals cover 48% of replications under a flat "
        "prior, and 80% under the right one."
    )
    flat = result.tables["examples"].query("interval == 'flat'")
    assert len(flat) == 100
    assert (flat["z"].abs() > stats.norm.isf(0.0005)).all()
    assert (flat["z_upper"] - flat["z"]).tolist() == pytest.approx([1.28155157 * 2**0.5] * 100)
    assert 33 <= flat["covered"].sum() <= 63
    picture = render(KIND.figures["hundred"], result, "svg").decode()
    assert f"misses {100 - flat['covered'].sum()} here, and 52% in the long run" in picture


def test_an_assumed_table_from_a_file(tmp_path):
    (tmp_path / "belief.csv").write_text("effect,weight\n0,9\n0.2,1\n")
    result = computed(
        "coverage",
        prior=EffectTable(effects=(0, 0.2), weights=(0.9, 0.1)),
        files={"assumed_table": tmp_path / "belief.csv"},
        family="chi2",
        df=1,
        n=100,
        best_of=10**6,
        draws=1000,
    )
    table = result.tables["coverage"].set_index("interval")
    assert table.index.tolist() == ["right", "assumed", "flat", "bonferroni"]
    assert table.loc["assumed", "coverage"] == table.loc["right", "coverage"]
    assert "about" in result.headline


@pytest.mark.parametrize("family", [{}, {"family": "t", "df": 30}])
def test_a_learned_prior_whose_replications_differ_in_their_effect(family):
    prior = MixturePrior(scale="z", means=(0, 0), sds=(0, 3), weights=(1, 1), rho=0.7)
    result = computed("coverage", prior=prior, p_max=0.05, draws=1000, **family)
    right, flat = result.tables["coverage"]["coverage"]
    assert right == pytest.approx(0.95, abs=0.025)
    assert flat < 0.85


@pytest.mark.parametrize(
    ("options", "field", "message"),
    [
        ({"n": None}, "n", "needs the study's size"),
        ({"n": None, "n1": 9, "n2": 9, "n_rep": 36}, "n_rep", "total or its effective size"),
        ({"prior": "flat"}, "prior", "cannot use this prior"),
        ({"p_min": 0.1, "p_max": 0.05}, "p_max", "runs from 0.1 to 0.05"),
        ({"p_min": 0.5, "best_of": 10**6}, "p_max", "practically no study"),
        ({"p_max": 1e-50, "family": "t", "df": 20}, "p_max", "practically no study"),
        ({"assumed": "normal:1"}, "assumed", "For the assumed prior"),
        ({"assumed": "1% of odds ratios exceed 3"}, "n1", "read n differently"),
        ({"family": "t", "df": 20, "method": "exact"}, "method", "formula only for z"),
        ({"family": "t", "df": 20, "draws": 10**6}, "draws", "draws is from 100 to"),
        ({"family": "t", "df": 20, "prior": "normal:0,1e6"}, "prior", "effects standardized"),
        ({"family": "chi2", "df": 2}, "prior", "table of squared effects"),
    ],
)
def test_bad_input_is_refused_at_submission(options, field, message):
    with pytest.raises(InputError, match=message) as refusal:
        submitted("coverage", **(STUDY | options))
    assert refusal.value.field == field


def test_computing_refuses_the_sizes_that_submitting_does():
    job = KIND.job({"n1": 9, "n2": 9, "n_rep": 36}, files={}, prior=NormalPrior(variance=0.01))
    with pytest.raises(InputError, match="total or its effective size"):
        KIND.compute(job)
