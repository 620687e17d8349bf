"""The groups of every run, and sets that are named after it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import OPTICS

from posterity import InputError, doublethink
from posterity.kinds import doublethink as doublethink_kind
from posterity.kinds.groups import KIND
from posterity.methods.doublethink.posterior import groups
from posterity.saved.result import SavedResult
from posterity.saved.writeup import write_up
from posterity.stages import run_here
from posterity.tables import Source
from tests.core.doublethink.cases import as_published, small_cohort, strong_effects

pytestmark = pytest.mark.usefixtures("short_runs")


def optics(distances):
    labels = OPTICS(min_samples=2, metric="precomputed").fit(distances).labels_
    return sorted(np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1))


def stored_run(folder, table, **options):
    table.to_parquet(folder / "cohort.parquet")
    kind = doublethink_kind.KIND
    job = kind.job(
        {"outcome": "y", **options}, files={"data": Source.at(folder / "cohort.parquet")}
    )
    run_here(kind.stages(job)).save(folder / "run")
    return SavedResult(folder / "run").open()


def job_on(run, *named):
    return KIND.job({"group": named}, files={}, earlier=[("doublethink", run)])


@pytest.mark.parametrize("seed", range(5))
def test_the_clusters_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(300, 12))[:, rng.integers(12, size=60)]
    distances = (
        1 - np.corrcoef((traits + rng.uniform(0.1, 2, 60) * rng.normal(size=(300, 60))).T) ** 2
    )
    np.fill_diagonal(distances, 0)
    assert groups.optics(distances) == optics(distances) != []


@pytest.mark.parametrize("seed", range(30))
def test_so_are_those_of_nested_clusters_with_ties_and_copies(seed):
    rng = np.random.default_rng(seed)
    points = np.cumsum(rng.exponential(size=(40, 2)) ** rng.uniform(0.3, 3), axis=0)
    points = rng.permutation(points.round(rng.integers(3)))
    distances = np.abs(points[:, None] - points).sum(axis=2) / np.ptp(points) / 2
    with np.errstate(divide="ignore"):
        assert groups.optics(distances) == optics(distances)


def test_unrelated_variables_are_no_group():
    assert groups.optics(1 - np.eye(5)) == []


@pytest.mark.parametrize("intercept", [True, False])
def test_prior_groups_follow_the_columns_correlations(intercept):
    table = strong_effects("binomial", n=800).assign(a=lambda table: table["a"] + 5)
    result = as_published(table.drop(columns=["rarer", "rare_null"]), "y", intercept=intercept)
    names = result.variables["variable"].to_numpy()
    expected = [names[members].tolist() for members in optics(1 - table[names].corr() ** 2)]
    assert ["b", "b_proxy"] in expected
    assert result.groups.query("origin == 'prior'")["members"].tolist() == expected


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_variables_that_compete_are_a_post_hoc_group(method):
    rng = np.random.default_rng(3)
    cause, other, *noise = rng.normal(size=(5, 600))
    # The two measures of the cause each have a closer twin, given what is forced.
    table = pd.DataFrame({"left": cause + 3 * other, "right": cause - 3 * other, "other": other})
    table[["left", "right"]] += 0.05 * np.transpose(noise[:2])
    table = table.assign(y=0.4 * cause + noise[2], unrelated=rng.normal(size=600))
    result = as_published(table, "y", force=["other"], method=method)
    assert result.variables["pip"][:2].between(0.1, 0.9).all()
    assert groups.competing(result.posterior) == [[0, 1]]


def test_a_group_is_tested_once_under_its_first_origin():
    result = as_published(small_cohort(), "y", group=["waist,weight"])
    assert result.groups["members"].map(tuple).is_unique
    assert result.groups[["group", "origin"]][:2].to_numpy().tolist() == [
        ["waist,weight", "user"],
        ["smoking", "factor"],
    ]


def test_later_sets_get_the_numbers_that_the_run_would_have_given(tmp_path):
    named = ["Stroke,noise", "smoking,sex"]
    run = stored_run(tmp_path, small_cohort())
    later = run_here(KIND.stages(job_on(run, *named)))
    during = doublethink(small_cohort(), "y", group=named)
    pd.testing.assert_frame_equal(later.tables["groups"], during.groups[:2])
    pd.testing.assert_frame_equal(during.test_groups(["Stroke", "noise"]), during.groups[:1])
    assert later.headline.startswith("Of 2 groups, ")


def test_a_later_set_is_bounded_by_its_strongest_part(tmp_path):
    table, named = strong_effects("gaussian"), ["b,noise", "a_twin,a,a_cousin"]
    run = stored_run(tmp_path, table, method="mcmc", target_se=0.01, recipe="paper")
    later = run_here(KIND.stages(job_on(run, *named)))
    found, exact = later.tables["groups"], as_published(table, "y").test_groups(*named)
    assert exact["log10_odds"][0] > 6  # far beyond any count
    assert found["log10_odds_bound"][0] == pytest.approx(exact["log10_odds"][0] - 0.1, abs=0.15)
    assert found["odds"][0].startswith("> ")
    assert found["log10_odds"][1] == pytest.approx(exact["log10_odds"][1], abs=0.15)
    assert later.summary["n_significant"] == 2


def test_sets_from_an_unconverged_run_say_so(tmp_path):
    run = stored_run(tmp_path, small_cohort(), method="mcmc", max_draws=256)
    later = run_here(KIND.stages(job_on(run, "weight,waist")))
    assert later.headline.startswith("Not converged")
    assert "had not converged" in later.warnings[0]
    assert later.tables["groups"]["caution"].tolist() == ["not converged"]
    for kind, options, result in [
        (KIND, {"group": ["weight,waist"]}, later),
        (doublethink_kind.KIND, {"outcome": "y"}, run),
    ]:
        text = write_up(kind, parameters=options, summary=result.summary, prior=None, software={})
        assert "had NOT converged" in text.paragraph
        assert {"Arning", "Fryer"} <= {reference.split()[0] for reference in text.references}


def test_an_unknown_name_is_refused_at_submission(tmp_path):
    with pytest.raises(InputError, match=r"'wieght' is not one of the variables.*weight"):
        KIND.check(job_on(stored_run(tmp_path, small_cohort()), "wieght,waist"))
