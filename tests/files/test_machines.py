"""Workers that have a database, a broker and a bucket in common, and no folder."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import httpx
import pandas as pd
import pytest

from posterity_store.storage import storage_for
from posterity_worker.worker import Worker
from tests.files.cohorts import BRIEFLY_SAMPLED, WITHDRAWN, cohort
from tests.files.pauses import end_pauses
from tests.support.bench import Bench
from tests.support.processes import PATIENCE, Launched, Server, eventually, free_port
from tests.support.stacks import new_settings

OPTIONS = {"outcome": "y", "seed": 3, "max_draws": 256, "large_odds": False}


pytestmark = pytest.mark.parametrize("stack", ["lab"])


def test_machines_share_a_run_and_give_the_numbers_of_one(settings, redis, holders, tmp_path):
    (file := tmp_path.with_suffix(".csv")).write_text(cohort(n_variables=30))
    shared = settings.model_copy(update={"broker_url": redis.url})
    homes = [tmp_path / "second", tmp_path / "third"]
    with ExitStack() as started:
        server = started.enter_context(closing(Server(shared, workers=0)))
        for home in homes:
            machine = Launched(shared.model_copy(update={"home": home}), "worker", "--workers", 1)
            started.enter_context(closing(machine))
        client = started.enter_context(server.client())
        readiness = partial(httpx.get, f"{server.url}/readyz", trust_env=False, timeout=PATIENCE)
        eventually(lambda: readiness().json()["workers"] == 4)

        data = client.upload(file, study="s", name="scan.csv")  # as the bench names it
        run = client.submit("doublethink", data, study="s", **OPTIONS)
        run = client.wait(run.id, timeout=PATIENCE)

        assert (run.state, run.summary["method"]) == ("succeeded", "mcmc"), run.error
        tables = {name: client.table(run.id, name) for name in run.table_sizes}
        # A machine fetches the dataset only to take a step of the run.
        assert all(any(home.glob("cache/copies/datasets*/copy")) for home in homes)
        client.erase(data.id)
        eventually(lambda: not any(tmp_path.glob("*/cache/copies/datasets*")))
    assert holders(WITHDRAWN) == []

    with Bench.open(new_settings(tmp_path / "alone")) as bench:
        alone = (bench := bench.as_user("ada")).run("doublethink", file.read_text(), **OPTIONS)
        assert run.summary == alone.summary
        for name, table in bench.saved(alone).open().tables.items():
            pd.testing.assert_frame_equal(tables[name], table, check_exact=True)


def test_a_run_outlasts_a_bucket_that_is_out_of_reach(bench, embedded_bench, monkeypatch):
    in_a_folder = embedded_bench.emptied().as_user("ada")
    undisturbed = in_a_folder.run("doublethink", cohort(), **BRIEFLY_SAMPLED)
    run = bench.submit("doublethink", cohort(), **BRIEFLY_SAMPLED)
    bench.worker._carry_out(bench.worker._claim())

    with monkeypatch.context() as outage:
        outage.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        cut_off = Worker(replace(bench.context, storage=storage_for(bench.caller.settings)))
        cut_off._carry_out(cut_off._claim())

    assert bench.get(run.id).activity.startswith("Waiting")
    end_pauses(bench)
    assert bench.finish(run).summary == undisturbed.summary
