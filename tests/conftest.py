import gc
import os

import pytest
from hypothesis import settings

from posterity.stages import repeatable_arithmetic
from tests.support.public_data import PublicData

pytest_plugins = ["tests.support.stacks"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARING = ["pages", "bucket", "lab", "embedded"]
"""Groups of tests that each go to one process, which alone starts the server that they need."""
SLOWEST_FIRST = ["worker", "release", "files", "service", "manual", "cli", "upkeep"]

gc.set_threshold(50_000)  # every library is loaded here, which makes each collection slow


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """Leave the quick tests to the end, so that no core waits for another's last file."""
    places = {name: place for place, name in enumerate(SHARING + SLOWEST_FIRST)}
    items.sort(key=lambda item: places.get(_shared_by(item) or _folder_of(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_shared_by(item) or item.location[0]))


def _folder_of(item):
    return item.nodeid.split("/")[1]


def _shared_by(item):
    folder, used = _folder_of(item), item.fixturenames
    stack = item.callspec.params.get("stack") if hasattr(item, "callspec") else None
    if folder == "pages":
        return "pages"
    if "seaweed" in used or (folder == "files" and stack == "lab"):
        return "bucket"
    if "embedded_server" in used:
        return "embedded"
    return stack if "server" in used and "start_server" not in used else None


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """The tests already fill the cores, and BLAS's own threads would only wait for each other."""
    with repeatable_arithmetic():
        yield


@pytest.fixture(scope="session")
def public_data(missing):
    """The folder of real public data sets, which is not part of the project."""
    return PublicData(missing)


@pytest.fixture(scope="session")
def missing():
    """Call this for a program or a file that is not here: it skips the test, or in CI fails it."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


def pytest_make_parametrize_id(val, argname):
    # Archives hold the time at which they were made, and every process must collect the same ids.
    return argname if isinstance(val, bytes) else None
