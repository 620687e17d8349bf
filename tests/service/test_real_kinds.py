"""The real kinds of analysis, from a submission to their numbers."""

import uuid

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from posterity.errors import InputError
from posterity.priors import NormalPrior
from tests.support.processes import PATIENCE


def finished(client, run):
    run = client.wait(run.id, timeout=PATIENCE)
    assert run.state == "succeeded", run.error
    return run


def test_hedenfalk_gives_storey_and_tibshiranis_numbers(client, public_data):
    run = finished(client, client.submit("fdr", public_data / "pvalues/hedenfalk.csv", study="s"))

    assert run.summary["pi0"] == pytest.approx(0.670, abs=5e-4)
    assert (client.table(run.id, "tests")["q"] < 0.05).sum() == 162


@pytest.mark.parametrize("stack", ["embedded"])
def test_the_rhc_cohort_converges_on_the_sampler(client, public_data):
    exclude = ["ptid", "sadmdte", "dschdte", "dthdte", "lstctdte", "t3d30", "death"]
    cohort = public_data / "cohorts/rhc.csv.gz"
    options = {"outcome": "dth30", "exclude": exclude, "large_odds": False}

    run = client.submit("doublethink", cohort, study="s", **options)

    summary = finished(client, run).summary
    assert (summary["method"], summary["converged"], summary["n"]) == ("mcmc", True, 5735)


def test_a_new_prior_makes_a_new_version_and_the_old_keeps_its_numbers(client):
    def conjugate_interval(variance, z=4.0, n=100):
        shrinkage = n * variance / (1 + n * variance)
        return stats.norm.interval(0.95, shrinkage * z, np.sqrt(1 + shrinkage))

    prior = uuid.uuid4().hex
    table = pd.DataFrame({"id": ["rs1"], "p": [stats.norm.sf(4.0)]})
    client.add_prior(prior, NormalPrior(variance=0.01))
    first = client.submit("intervals", table, study="s", name="hit", prior=prior, n=100, sides=1)
    first = finished(client, first)

    client.add_prior(prior, NormalPrior(variance=0.04))
    second = finished(client, client.rerun(first.id))

    assert client.run(first.id) == first
    for run, version, variance in ((first, 1, 0.01), (second, 2, 0.04)):
        assert (run.name, run.version, run.prior_name) == ("hit", version, f"{prior}@{version}")
        row = client.rows(run.id, "intervals").iloc[0]
        assert (row.stat_lower, row.stat_upper) == pytest.approx(conjugate_interval(variance))
    assert [finding.version for finding in client.find("RS1").items] == [2, 1]


def test_a_bad_file_is_refused_at_submission_by_its_own_name(client, tmp_path):
    (file := tmp_path / "scan.csv").write_text("id,p\na,0.5\nb,1.5\n")

    with pytest.raises(InputError, match=r"scan\.csv") as refusal:
        client.submit("fdr", file, study="s")

    assert "1.5" in str(refusal.value)
    assert client.runs() == []
