"""A sampler's numbers depend on its seed alone: not on slices, workers or a crash."""

import numpy as np
import pandas as pd
import pytest

from posterity.kinds import get_kind
from posterity.saved.result import SavedResult
from posterity.stages import run_here
from posterity.tables import Source
from posterity_store.models.runs import Run
from tests.support.processes import PATIENCE, eventually

OPTIONS = {"outcome": "ill", "method": "mcmc", "seed": 7, "target_se": 0.008}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    random = np.random.default_rng(0)
    exposures = random.normal(size=(2000, 1)) + random.normal(size=(2000, 30))
    risk = exposures[:, :6] @ [0.4, -0.3, 0.15, -0.12, 0.1, -0.1]
    table = pd.DataFrame(exposures).add_prefix("x").assign(ill=random.logistic(risk) > 0)
    path = tmp_path_factory.mktemp("cohort") / "cohort.csv"
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def computed_here(cohort):
    kind = get_kind("doublethink")
    result = run_here(kind.stages(kind.job(OPTIONS, files={"data": Source.at(cohort)})))
    result.save(cohort.with_name("result"))
    return SavedResult(cohort.with_name("result")).open()


def test_a_run_killed_midway_ends_with_the_numbers_of_an_undisturbed_one(
    start_server, database, cohort, computed_here
):
    # With a lease longer than the test, only a prompt takeover can finish the run.
    server = start_server(workers=1, slice_seconds=0.02, lease_seconds=10 * PATIENCE)
    client = server.client()
    killed = client.submit("doublethink", cohort, study="s", **OPTIONS)
    eventually(lambda: (client.run(killed.id).activity or "").startswith("Sampling"))

    server.kill()

    with database.reading() as session:
        assert session.get_one(Run, killed.id).state == "running"
    client = start_server(lease_seconds=10 * PATIENCE).client()
    client.wait(killed.id, timeout=PATIENCE)
    result = client.result(killed.id)
    assert result.head() == computed_here.head()
    for name, table in computed_here.tables.items():
        pd.testing.assert_frame_equal(result.tables[name], table, check_exact=True)
    np.testing.assert_equal(dict(result.attachments), dict(computed_here.attachments))
