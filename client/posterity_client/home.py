"""The file through which a server tells its owner's clients where it is."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

_INFO_FILE = "server.json"
_LOCK_FILE = "address.lock"


class ServerInfo(BaseModel, frozen=True):
    """A server's address, while it runs, and its owner's token."""

    url: str | None = None
    token: str | None = Field(default=None, repr=False)

    @classmethod
    def read(cls, home: Path) -> "ServerInfo":
        """Return what a data folder says of its server, which may be nothing."""
        try:
            info = cls.model_validate_json((home / _INFO_FILE).read_bytes())
        except (OSError, ValueError):
            return cls()
        # After a crash the port is anyone's, and must not be sent the token.
        return info if info.url and _is_advertised(home) else cls(token=info.token)

    @contextmanager
    def advertised(self, home: Path) -> Iterator[None]:
        """Write the file. Its address counts until the block ends, or this process does."""
        import fcntl

        self.write(home)
        with (home / _LOCK_FILE).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def write(self, home: Path) -> None:
        """Replace the file in a data folder, with one that only its owner can read."""
        with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as draft:  # mode 0600
            draft.write(self.model_dump_json())
        Path(draft.name).replace(home / _INFO_FILE)


def _is_advertised(home: Path) -> bool:
    import fcntl  # not on Windows, where the client runs but no server does

    try:
        with (home / _LOCK_FILE).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
