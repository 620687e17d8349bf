import sqlite3
from contextlib import closing

import pytest
from redis import Redis

from posterity_worker.broker import Notifier, celery_app, prepare_broker
from tests.support.processes import PATIENCE, eventually
from tests.support.stacks import new_settings


def test_a_damaged_broker_is_made_anew_whatever_its_folder_is_called(tmp_path):
    settings = new_settings(tmp_path / "a; b+c? 100%41 #é")
    settings.make_home()
    (file := settings.home / "broker.sqlite").write_text("what a crash has left " * 100)

    prepare_broker(settings)
    Notifier(celery_app(settings)).notify("short", 2)

    with closing(sqlite3.connect(file)) as broker:
        assert broker.execute("SELECT count(*) FROM kombu_message").fetchone() == (2,)


def test_an_idle_worker_takes_no_lock_while_only_another_queue_has_messages(tmp_path):
    (settings := new_settings(tmp_path)).make_home()
    prepare_broker(settings)
    Notifier(app := celery_app(settings)).notify("long")

    with (
        app.connection_for_read() as connection,
        closing(sqlite3.connect(settings.home / "broker.sqlite")) as writer,
    ):
        writer.execute("BEGIN IMMEDIATE")
        assert connection.default_channel.basic_get("posterity.short") is None
        writer.rollback()
        assert connection.default_channel.basic_get("posterity.long", no_ack=True)


@pytest.mark.parametrize("stack", ["lab"])
def test_workers_take_their_messages_from_redis_and_broadcast_nothing(server, client):
    client.wait(client.submit("echo", study="s").id, timeout=PATIENCE)

    with Redis.from_url(server.settings.broker_url) as redis:
        eventually(lambda: redis.llen("posterity.short") == 0)
        commands = redis.info("commandstats")

    assert "cmdstat_lpush" in commands
    assert "cmdstat_publish" not in commands
