import pytest
from werkzeug.security import generate_password_hash

from posterity_service.operations.accounts import passwords


@pytest.fixture
def quick_hashes(monkeypatch):
    """Hashes passwords at the lowest cost, and lists those that were hashed."""
    hashed = []

    def quickly(password):
        hashed.append(password)
        return generate_password_hash(password, "scrypt:128:1:1")

    monkeypatch.setattr(passwords, "generate_password_hash", quickly)
    return hashed
