"""Runs on real worker processes, with nothing going wrong but the runs themselves."""

import os
import sys
from pathlib import Path

import psutil
import pytest

from posterity.errors import InputError
from tests.support.processes import PATIENCE, eventually
from tests.support.tallies import folder_of, sum_of_squares


def test_forks_again_and_again_and_merges_in_order(client):
    run = client.submit("tally", study="s", units=12, steps=7, rounds=4)

    run = client.wait(run.id, timeout=PATIENCE)

    assert (run.state, run.progress, run.activity) == ("succeeded", 1, None)
    assert run.summary["total"] == 4 * 12 * sum_of_squares(7)
    assert client.table(run.id, "units")["position"].tolist() == list(range(12))
    assert run.created_at <= run.started_at <= run.finished_at


def test_units_spread_over_the_workers_in_slices_and_progress_only_rises(client):
    seen = []
    run = client.submit("tally", study="s", units=3, steps=80, pause=0.02)

    run = client.wait(run.id, on_progress=seen.append, timeout=PATIENCE)

    assert run.summary["total"] == 3 * sum_of_squares(80)
    assert run.summary["workers"] == 2
    assert run.summary["slices"] > 3
    progress = [step.progress for step in seen]
    assert progress == sorted(progress)
    assert any(0 < step.progress < 1 and step.activity == "Adding" for step in seen)


def test_only_the_result_is_left_when_a_run_ends(server, client):
    run = client.wait(client.submit("tally", study="s", rounds=2).id, timeout=PATIENCE)

    folder = folder_of(server, run)
    eventually(lambda: len(list(folder.iterdir())) == 1)
    left = {path.name for path in folder.glob("*/*")}
    assert left == {"result.json", "units.parquet", "attachments.npz"}


def test_a_short_job_passes_steps_that_never_yield_and_cancelling_frees_their_workers(client):
    hogs = [client.submit("tally", study="s", trouble="endless start") for _ in range(2)]
    eventually(lambda: all(client.run(hog.id).activity == "Dawdling" for hog in hogs))
    behind = client.submit("tally", study="s")

    short = client.wait(client.submit("echo", study="s").id, timeout=PATIENCE)

    assert (short.state, client.run(behind.id).state) == ("succeeded", "queued")
    assert [client.cancel(hog.id).state for hog in hogs] == ["cancelled"] * 2
    assert client.wait(behind.id, timeout=PATIENCE).state == "succeeded"


def test_a_new_job_gets_a_turn_beside_a_marathon_which_leaves_nothing_when_cancelled(
    server, client
):
    marathon = client.submit("tally", study="s", units=3, steps=10**5, pause=0.01)
    eventually(lambda: client.run(marathon.id).progress)

    sprint = client.wait(client.submit("tally", study="s", units=1).id, timeout=PATIENCE)
    client.cancel(marathon.id)

    assert sprint.state == "succeeded"
    eventually(lambda: not folder_of(server, marathon).exists())
    assert client.cancel(marathon.id).state == "cancelled"
    with pytest.raises(InputError, match="has no result: it was cancelled"):
        client.result(marathon.id)
    with pytest.raises(InputError, match="cannot be cancelled: it has already succeeded"):
        client.cancel(sprint.id)


def test_bad_input_met_late_fails_the_run_with_its_message(client):
    run = client.wait(client.submit("tally", study="s", trouble="bad input").id, timeout=PATIENCE)

    assert (run.state, run.error) == ("failed", "Row 7 holds \ufffd, which is no number.")


def test_a_bug_fails_its_run_alone_and_is_logged_without_its_message(server, client):
    broken = client.submit("tally", study="s", trouble="bug")
    sound = client.submit("tally", study="s")

    assert "ValueError" in client.wait(broken.id, timeout=PATIENCE).error
    assert client.wait(sound.id, timeout=PATIENCE).state == "succeeded"
    assert f"run={broken.id} The advance step failed.\nValueError\n  File" in server.log()
    assert "participant's secret" not in server.log()


def test_a_run_that_runs_out_of_memory_fails_after_a_few_tries(client):
    run = client.submit("tally", study="s", units=1, trouble="greed")

    assert client.wait(run.id, timeout=PATIENCE).error == (
        "The run's worker ran out of memory. The same step was tried 5 times."
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the OOM killer")
def test_the_oom_killer_would_take_a_worker_before_the_web_server_or_the_launcher(server):
    def scores(pids):
        return [int(Path(f"/proc/{pid}/oom_score").read_text()) for pid in pids]

    eventually(lambda: len(server.children(" web ")) >= 3)  # gunicorn, and several under it
    others = [server.process.pid, *server.children(" web ")]

    eventually(
        lambda: min(scores(server.children(matching=" worker "))) > max(scores(others)) + 200
    )


def test_workers_for_long_runs_give_way_to_the_web_server_and_the_short_worker(server):
    def niceness(matching):
        own = os.getpriority(os.PRIO_PROCESS, server.process.pid)
        return {os.getpriority(os.PRIO_PROCESS, pid) - own for pid in server.children(matching)}

    eventually(lambda: min(niceness(" worker 1 ") | niceness(" worker 2 ")) > 0)

    assert niceness(" web ") == niceness(" worker short ") == {0}
    # Between sessions, Linux's autogroups take no notice of niceness.
    assert {os.getsid(pid) for pid in server.children()} == {os.getsid(server.process.pid)}


def test_children_inherit_no_lock_or_connection_and_only_the_web_server_has_the_port(server):
    def files(pids):
        return {Path(it.path).name for pid in pids for it in psutil.Process(pid).open_files()}

    def states(pids):
        return {it.status for pid in pids for it in psutil.Process(pid).net_connections()}

    launcher, locks = [server.process.pid], {"server.lock", "address.lock"}

    assert {name for name in files(launcher) if not name.endswith(".log")} == locks
    assert states(launcher) == {psutil.CONN_LISTEN}
    assert not files(server.children()) & locks
    assert psutil.CONN_LISTEN not in states(server.children(" worker "))
