"""The file through which a server tells its owner's clients where it is."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

_CARD_FILE = "server.json"
_LOCK_FILE = "address.lock"


class Card(BaseModel, frozen=True):
    """A server's address, while it runs, and its owner's token."""

    url: str | None = None
    token: str | None = Field(default=None, repr=False)

    @classmethod
    def read(cls, home: Path) -> "Card":
        """Return the card in a data folder, or a blank one."""
        try:
            card = cls.model_validate_json((home / _CARD_FILE).read_bytes())
        except (OSError, ValueError):
            return cls()
        # After a crash the port is anyone's, and must not be sent the token.
        return card if card.url and _is_displayed(home) else cls(token=card.token)

    @contextmanager
    def displayed(self, home: Path) -> Iterator[None]:
        """Write the card. Its address counts until the block ends, or this process does."""
        import fcntl

        self.write(home)
        with (home / _LOCK_FILE).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def write(self, home: Path) -> None:
        """Replace the card in a data folder, with a file that only its owner can read."""
        with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as draft:  # mode 0600
            draft.write(self.model_dump_json())
        Path(draft.name).replace(home / _CARD_FILE)


def _is_displayed(home: Path) -> bool:
    import fcntl  # not on Windows, where the client runs but no server does

    try:
        with (home / _LOCK_FILE).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
