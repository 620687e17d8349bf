import pytest

from posterity.methods.doublethink.posterior import sampling


@pytest.fixture
def short_runs(monkeypatch):
    """Start with the fewest draws, as a large table would."""
    monkeypatch.setattr(sampling, "_FIRST_ROUND_SECONDS", 0.0)
