import sqlite3
from contextlib import closing

from posterity_worker.broker import Doorbell, celery_app, prepare_broker
from tests.support.stacks import new_settings


def test_a_damaged_broker_is_made_anew_whatever_its_folder_is_called(tmp_path):
    settings = new_settings(tmp_path / "a; b+c? 100%41 #é")
    settings.make_home()
    (file := settings.home / "broker.sqlite").write_text("what a crash has left " * 100)

    prepare_broker(settings)
    Doorbell(celery_app(settings)).ring("short", 2)

    with closing(sqlite3.connect(file)) as broker:
        assert broker.execute("SELECT count(*) FROM kombu_message").fetchone() == (2,)
