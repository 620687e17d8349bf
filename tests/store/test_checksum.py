"""Files that are hashed and written on other threads than their author's."""

import errno
import hashlib
from pathlib import Path

import pytest

from posterity_store.storage import Checksum, checksum
from posterity_store.storage.checksum import write_chunks

CHUNKS = [bytes([number]) * (1 + 37 * number) for number in range(200)]


@pytest.fixture(autouse=True)
def frequent_syncs(monkeypatch):
    monkeypatch.setattr(checksum, "_BYTES_BETWEEN_SYNCS", 300_000)


def test_many_chunks_are_written_and_hashed_in_order(tmp_path):
    found, whole = write_chunks(tmp_path / "file", CHUNKS), b"".join(CHUNKS)

    assert (tmp_path / "file").read_bytes() == whole
    assert found == Checksum(sha256=hashlib.sha256(whole).hexdigest(), size=len(whole))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "chunks", [CHUNKS[:100], [bytes(10**5)], [b"a"]], ids=["early", "last", "closing"]
)
def test_a_write_that_fails_is_raised_however_late_it_comes(chunks):
    with pytest.raises(OSError, match="No space"):
        write_chunks(Path("/dev/full"), chunks)


def test_a_sync_that_fails_is_raised_since_no_later_one_would_tell(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "lost")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="lost"):
        write_chunks(tmp_path / "file", CHUNKS)
