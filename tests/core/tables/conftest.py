from pathlib import Path

import pytest

from posterity.tables import Source, open_table


@pytest.fixture
def table_of(tmp_path):
    """Opens these bytes, or this text, as the table `scan.csv`."""

    def save_and_open(content):
        path = tmp_path / "stored-under-its-hash"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(Source(path, "scan.csv"))

    return save_and_open


@pytest.fixture
def samples():
    """A folder of small files in other programs' layouts, with invented numbers."""
    return Path(__file__).with_name("samples")
