"""A web server's machine has copies of a bucket's files too, and maybe no worker to drop them."""

import threading
import time
from contextlib import suppress

from posterity_service.operations.lab import Lab
from posterity_store.database import SchemaChangedError
from posterity_store.upkeep.cleanup import clean_up
from posterity_worker.failures import FailureLog

_PAUSE_SECONDS = 5


def start_cleanup(lab: Lab) -> None:
    if lab.settings.bucket:
        threading.Thread(target=_clean_up_for_ever, args=[lab], name="cleanup", daemon=True).start()


def _clean_up_for_ever(lab: Lab) -> None:
    failures = FailureLog("Removals of copies")
    with suppress(SchemaChangedError):
        while True:
            with failures.survived():
                with lab.database.reading() as session:
                    lab.database.require_same_schema(session)
                clean_up(lab.database, lab.storage)
            time.sleep(_PAUSE_SECONDS)
