"""Doublethink as the commands and the workers see it."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from posterity import InputError
from posterity.kinds.doublethink import KIND
from posterity.kinds.doublethink.reading import PREVIEW_LISTINGS
from posterity.methods.doublethink import doublethink
from posterity.methods.doublethink.posterior import enumeration
from posterity.methods.doublethink.report import attachments
from posterity.priors import ModelPrior
from posterity.progress import watched_by
from posterity.saved.result import SavedResult
from posterity.stages import Fork, repeatable_arithmetic, run_here
from posterity.tables import Source
from tests.core.doublethink.cases import Hurried, small_cohort

RHC_EXCLUDED = "ptid,sadmdte,dschdte,dthdte,lstctdte,death"


@pytest.fixture
def make_job(tmp_path):
    def make(table=None, prior=None, earlier=(), **options):
        path = tmp_path / "cohort.csv"
        (small_cohort() if table is None else table).to_csv(path)  # with row names, as R writes
        inputs = {"prior": prior, "earlier": [("doublethink", run) for run in earlier]}
        return KIND.job({"outcome": "y", **options}, files={"data": Source.at(path)}, **inputs)

    return make


def run_with_every_pause(job, folder):
    """Drive the stages as a worker does, with all that passes between steps going through files."""
    paths = (folder / f"{number}.npy" for number in itertools.count())

    def stored(arrays, mmap_mode=None):
        loaded = {}
        for (name, values), path in zip(arrays.items(), paths, strict=False):
            np.save(path, values, allow_pickle=False)
            loaded[name] = np.load(path, mmap_mode)
        return loaded

    kept, n_pauses = {}, 0
    with repeatable_arithmetic(), watched_by(Hurried()):
        outcome = KIND.stages(job).start()
        while isinstance(outcome, Fork):
            assert not kept.keys() & outcome.keep.keys()
            kept |= stored(outcome.keep, "r")
            states = []
            for state in outcome.states:
                while not (step := KIND.stages(job).advance(kept, stored(state))).finished:
                    state, n_pauses = step.state, n_pauses + 1
                states.append(stored(step.state))
            outcome = KIND.stages(job).merge(kept, states)
    assert n_pauses > 10
    return outcome


def assert_identical(result, other):
    assert result.head() == other.head()
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=True)
    np.testing.assert_equal(dict(result.attachments), dict(other.attachments))


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_pauses_and_threads_change_no_bit(make_job, tmp_path, monkeypatch, method):
    monkeypatch.setattr(enumeration, "_LARGEST_BATCH", 16)
    job = make_job(method=method, max_draws=384)
    undisturbed = run_here(KIND.stages(job), threads=3)
    assert_identical(run_with_every_pause(job, tmp_path), undisturbed)


def test_a_saved_run_is_extended_with_pauses_as_without(make_job, tmp_path):
    run_here(KIND.stages(make_job(method="mcmc", max_draws=256))).save(tmp_path / "first")
    first = SavedResult(tmp_path / "first").open()
    job = make_job(earlier=[first], max_draws=512, target_se=0.001)
    extended = run_with_every_pause(job, tmp_path)
    assert extended.summary["n_draws"] == 768
    assert_identical(extended, run_here(KIND.stages(job)))
    with pytest.raises(InputError, match="another prior"):
        KIND.check(make_job(earlier=[first], mu=0.2))


def test_the_function_gives_the_kinds_numbers_and_the_seed_matters(make_job):
    options = {"method": "mcmc", "max_draws": 256}
    from_file = run_here(KIND.stages(make_job(**options))).tables["variables"]
    same, other = (doublethink(small_cohort(), "y", seed=seed, **options) for seed in (1, 2))
    pd.testing.assert_frame_equal(same.variables, from_file, check_exact=True)
    assert not other.variables["pip"].equals(from_file["pip"])


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_a_saved_result_can_test_a_group(make_job, tmp_path, method):
    job = make_job(method=method, max_draws=256, group=["weight,waist"])
    run_here(KIND.stages(job)).save(tmp_path / "result")
    result = SavedResult(tmp_path / "result").open()
    later = attachments.posterior_in(result.attachments).odds([[0, 1, 2, 3]])
    assert later.pip[0] == pytest.approx(result.tables["groups"]["pip"][0])
    assert result.tables["groups"]["members"][0] == [
        "weight",
        "weight:curve",
        "waist",
        "waist:curve",
    ]
    for listing in set(KIND.listings) - set(PREVIEW_LISTINGS):
        if listing.table in ("proportional_hazards", "withheld_effects"):  # which few runs have
            continue
        assert set(listing.columns) - {"label"} <= set(result.tables[listing.table])


def test_a_result_with_no_groups_and_no_discoveries_is_saved(make_job, tmp_path):
    run_here(KIND.stages(make_job(small_cohort()[["sex", "y"]]))).save(tmp_path / "result")
    result = SavedResult(tmp_path / "result").open()
    assert "nothing that could be confirmed has" in result.headline
    assert result.tables["groups"].empty
    assert result.tables["discoveries"].empty


def test_a_stored_prior_sets_mu_and_h(make_job):
    prior = ModelPrior(mu=0.02, h=3)
    stored, typed = make_job(prior=prior), make_job(mu=0.02, h=3)
    assert_identical(run_here(KIND.stages(stored)), run_here(KIND.stages(typed)))
    with pytest.raises(InputError, match="The prior already sets mu and h"):
        KIND.check(make_job(prior=prior, h=2))


def test_submission_refuses_what_can_be_seen(make_job):
    with pytest.raises(InputError, match=r"cohort\.csv has no column 'age'"):
        KIND.check(make_job(group=["weight,age"]))
    with pytest.raises(InputError, match="has only one value"):
        KIND.check(make_job(small_cohort().assign(y="No")))


def test_checking_a_submission_loads_no_compiler(make_job):
    path = make_job().files["data"].path
    script = f"""
import sys
from posterity.kinds.doublethink import KIND
from posterity.tables import Source
KIND.check(KIND.job({{"outcome": "y"}}, files={{"data": Source.at({str(path)!r})}}))
print({{"numba", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_right_heart_catheterization(public_data, short_runs):
    files = {"data": Source.at(public_data / "cohorts" / "rhc.csv.gz")}
    with pytest.raises(InputError, match=r"'t3d30' .* gives away the outcome"):
        KIND.check(KIND.job({"outcome": "dth30", "exclude": RHC_EXCLUDED}, files=files))

    job = KIND.job({"outcome": "dth30", "exclude": f"{RHC_EXCLUDED},t3d30"}, files=files)
    result = run_here(KIND.stages(job))
    expected = {"n": 5735, "n_cases": 1918, "case": "Yes", "method": "mcmc", "converged": True}
    assert expected.items() <= result.summary.items()
    assert result.tables["variables"]["pip_se"].max() <= 0.005
    assert "" not in result.tables["variables"]["column"].tolist()
    # Connors et al. (1996) found the odds of death within 30 days raised by 1.24 (1.03 to 1.49).
    catheter = result.tables["variables"].set_index("variable").loc["swang1:RHC"]
    assert 1.03 < np.exp(catheter["effect"]) < 1.49
