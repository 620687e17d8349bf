import subprocess
import tarfile

import pytest

from tests.release.frozen import ARCHIVES, FORMATS
from tests.support.processes import Postgres
from tests.support.stacks import new_settings


@pytest.fixture(params=FORMATS)
def frozen(request, tmp_path):
    with tarfile.open(ARCHIVES / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path / request.param, filter="data")
    return tmp_path / request.param


@pytest.fixture
def old_settings(stack, settings, frozen):
    """Settings that lead to the frozen lab. Its long run waits a lease for its old software."""
    if stack == "embedded":
        return new_settings(frozen, lease_seconds=5)
    options = ["--quiet", "--set", "ON_ERROR_STOP=1", "--file", frozen / "postgresql.sql"]
    subprocess.check_output([Postgres.find_programs() / "psql", *options, settings.database_url])
    for signature in frozen.glob("files/installations/*"):  # as if the dump had never been moved
        signature.write_text(f"{settings.database.database}\n")
    return settings.model_copy(update={"storage_url": str(frozen / "files"), "lease_seconds": 5})
