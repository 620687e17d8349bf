"""A web server's machine has copies of a bucket's files too, and may have no worker to tidy."""

import threading
import time
from contextlib import suppress

from posterity_service.operations.lab import Lab
from posterity_store.database import SchemaChangedError
from posterity_store.upkeep.cleanup import tidy_files
from posterity_worker.failures import Trouble

_PAUSE_SECONDS = 5


def keep_tidy(lab: Lab) -> None:
    if lab.settings.bucket:
        threading.Thread(target=_tidy_for_ever, args=[lab], name="tidying", daemon=True).start()


def _tidy_for_ever(lab: Lab) -> None:
    tidying = Trouble("Removals of copies")
    with suppress(SchemaChangedError):
        while True:
            with tidying.survived():
                with lab.database.reading() as session:
                    lab.database.require_same_schema(session)
                tidy_files(lab.database, lab.storage)
            time.sleep(_PAUSE_SECONDS)
