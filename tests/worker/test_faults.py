"""Runs whose workers, server or broker are killed or frozen.

Processes are slow to start, so each sort of fault has one stack, and the last test has all on both.
"""

import os
import re
import shutil
import signal
from contextlib import closing

import pytest
from redis import Redis
from sqlalchemy import text

from benchmarks import faults
from posterity_client.home import ServerInfo
from tests.support.processes import (
    PATIENCE,
    Launched,
    Postgres,
    eventually,
    is_listening,
    still_alive,
)
from tests.support.tallies import sum_of_squares


def start_tally(client, **changes):
    run = client.submit("tally", study="s", **{"units": 2, "steps": 150, "pause": 0.02} | changes)
    eventually(lambda: client.run(run.id).progress > 0.1)
    return run


@pytest.mark.parametrize("stack", ["lab"])
def test_a_frozen_worker_loses_its_unit_and_cannot_write_when_it_thaws(start_server):
    server = start_server(lease_seconds=2)
    client = server.client()
    run = start_tally(client)
    (frozen,) = server.children(matching=" worker 1 ")

    def freeze_outside_a_transaction():
        os.kill(frozen, signal.SIGSTOP)
        if server.database_is_free():
            return True
        os.kill(frozen, signal.SIGCONT)
        return False

    eventually(freeze_outside_a_transaction)
    finished = client.wait(run.id, timeout=PATIENCE)
    os.kill(frozen, signal.SIGCONT)

    assert finished.summary["total"] == 2 * sum_of_squares(150)
    assert f"run={run.id} The run lost a worker." in server.log()
    both = client.wait(start_tally(client).id, timeout=PATIENCE)
    assert both.summary["workers"] == 2
    assert client.run(run.id) == finished


@pytest.mark.parametrize("stack", ["embedded"])
def test_a_unit_that_kills_every_worker_fails_its_run_and_no_other(start_server):
    # The lease is so short that it runs out, at times, before word of a death comes.
    client = start_server(workers=1, lease_seconds=2).client()
    poison = client.submit("tally", study="s", units=1, trouble="crash")
    sound = client.submit("tally", study="s")

    poison = client.wait(poison.id, timeout=PATIENCE)

    assert poison.state == "failed"
    assert poison.error.startswith("The run's worker was killed by SIGKILL, as happens when")
    assert poison.error.endswith("tried 5 times.")
    assert client.wait(sound.id, timeout=PATIENCE).summary["total"] == 3 * sum_of_squares(10)


@pytest.mark.parametrize("stack", ["embedded"])
def test_a_clean_stop_checkpoints_and_the_next_start_goes_on(start_server, tmp_path):
    server, gate = start_server(workers=1, slice_seconds=1000), tmp_path / "stopped"
    with server.client() as client:
        run = start_tally(client, units=1, steps=10, gate=str(gate))
    children = server.children()

    server.process.send_signal(signal.SIGINT)

    assert server.process.wait(PATIENCE) == 0
    assert not still_alive(children)
    assert not re.search("WARNING|ERROR|CRITICAL", server.log())
    gate.touch()
    again = start_server(workers=1, slice_seconds=1000)
    assert again.token == server.token
    run = again.client().wait(run.id, timeout=PATIENCE)
    assert (run.summary["total"], run.summary["slices"]) == (sum_of_squares(10), 2)
    assert "lost a worker" not in again.log()


@pytest.mark.parametrize("stack", ["lab"])
def test_children_die_with_a_killed_launcher_and_a_separate_worker_takes_over(start_server):
    server = start_server(workers=1, lease_seconds=2, slice_seconds=0.2)
    run = start_tally(server.client(), units=1)
    children, port = server.children(), int(server.url.rpartition(":")[2])

    server.process.kill()

    eventually(lambda: not still_alive(children))
    assert not is_listening(port)
    # The port is now anyone's.
    assert ServerInfo.read(server.settings.home) == ServerInfo(token=server.token)
    web_only = start_server(workers=0, port=port)
    with closing(Launched(web_only.settings, "worker", "--workers", 1)):
        run = web_only.client().wait(run.id, timeout=PATIENCE)
    assert (run.summary["total"], run.summary["workers"]) == (sum_of_squares(150), 2)


@pytest.mark.parametrize("stack", ["lab"])
def test_runs_go_on_without_the_broker_and_workers_stop_when_the_schema_moves_on(
    start_server, redis, database
):
    server = start_server(workers=0, lease_seconds=2)
    client = server.client()
    redis.close()

    with closing(Launched(server.settings, "worker", "--workers", 1)) as workers:
        while_down = client.wait(client.submit("tally", study="s").id, timeout=PATIENCE)
        redis.start()
        with Redis.from_url(redis.url) as broker:
            broker.config_set("min-replicas-to-write", 1)  # it refuses writes, as on a full disk
            eventually(lambda: "ResponseError" in workers.log())
            while_refusing = client.wait(client.submit("tally", study="s").id, timeout=PATIENCE)
            broker.config_set("min-replicas-to-write", 0)
            client.submit("echo", study="s")
            assert "cmdstat_lpush" in broker.info("commandstats")
            eventually(lambda: broker.llen("posterity.short") == 0)
        with database.writing() as session:
            session.execute(text("UPDATE alembic_version SET version_num = 'later'"))
        status = workers.process.wait(PATIENCE)

    assert while_down.summary["total"] == while_refusing.summary["total"] == 3 * sum_of_squares(10)
    assert "Restarting" not in workers.log()
    assert status == 2
    assert "belongs to another version" in " ".join(workers.log().split())


def test_every_job_finishes_once_with_undisturbed_numbers_whatever_is_killed_or_frozen(
    stack, tmp_path, missing
):
    if stack == "lab" and not (Postgres.find_programs() and shutil.which("redis-server")):
        missing("PostgreSQL or Redis is not installed")

    report = faults.trial(stack, tmp_path, seed=1, form=faults.SHORT)

    assert report.problems == []
    assert report.jobs.total() == report.identical == faults.SHORT.jobs
    assert len(report.faults) == {"embedded": 4, "lab": 8}[stack]
