import shutil
from contextlib import closing

import pytest

from tests.support.bench import Bench
from tests.support.buckets import Seaweed, confine_boto
from tests.support.stacks import new_settings


@pytest.fixture(scope="session")
def _seaweed(missing, tmp_path_factory):
    if not shutil.which("weed"):
        missing("SeaweedFS is not installed")
    with pytest.MonkeyPatch.context() as patch:
        confine_boto(patch)
        started = Seaweed(tmp_path_factory.mktemp("seaweed"))
    with closing(started):
        started.wait_until_ready()
        yield started


@pytest.fixture
def seaweed(_seaweed, monkeypatch):
    """An S3 server, which is the only one that this test and its processes know."""
    confine_boto(monkeypatch)
    monkeypatch.setenv("AWS_ENDPOINT_URL", _seaweed.url)
    return _seaweed


@pytest.fixture
def settings(stack, request, tmp_path):
    """SQLite with a folder, and PostgreSQL with a bucket."""
    if stack == "embedded":
        return new_settings(tmp_path)
    return new_settings(
        tmp_path,
        database_url=request.getfixturevalue("postgres").new_database(),
        storage_url=request.getfixturevalue("seaweed").new_url(),
    )


@pytest.fixture
def bench(settings):
    with Bench.open(settings) as it:
        yield it.as_user("ada")


@pytest.fixture
def holders(settings, request, tmp_path):
    """Finds the files that hold some text, in the bucket and on every machine."""

    def find(text):
        files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        if settings.bucket:
            files |= request.getfixturevalue("seaweed").objects(settings.storage_url)
        return [name for name, content in files.items() if text.encode() in content]

    return find
