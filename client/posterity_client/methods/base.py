"""What every part of the client is built on."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from posterity.lab import State
from posterity_client.connection import Connection, Progress, ServerError
from posterity_client.records import Page


class _Work(Protocol):
    @property
    def state(self) -> State: ...
    @property
    def finished(self) -> bool: ...


T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
W = TypeVar("W", bound=_Work)

_PAGE_SIZE = 200
_LONGEST_POLL_SECONDS = 0.5
_OUTAGE_SECONDS = 60  # long enough for a server to restart


class ClientBase:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._server = Connection(url, token, home, progress)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the server."""
        self._server.close()

    def _get(self, shape: type[M], path: str, /, **query: Any) -> M:
        return shape.model_validate_json(self._server.get(path, **query).content)

    def _send(
        self, shape: type[M], path: str, request: Mapping[str, Any], method: str = "POST"
    ) -> M:
        # The key is made once, so a request that has to be sent again still makes one run.
        headers = {"Content-Type": "application/json", "Idempotency-Key": uuid.uuid4().hex}
        content = to_json(request, fallback=_numpy_as_python)
        response = self._server.send(method, path, content=content, headers=headers)
        return shape.model_validate_json(response.content)

    def _list(self, shape: type[Page[T]], path: str, limit: int | None, **query: Any) -> list[T]:
        items: list[T] = []
        before = query.pop("before", None)
        while limit is None or len(items) < limit:
            size = _PAGE_SIZE if limit is None else min(limit - len(items), _PAGE_SIZE)
            page = self._get(shape, path, limit=size, before=before, **query)
            items += page.items
            if (before := page.next) is None:
                break
        return items


def poll(
    fetch: Callable[[], W],
    name: str,
    on_progress: Callable[[W], object] | None,
    timeout: float | None,
) -> W:
    """Return some work once it has ended, however. Outlasts a restart of the server."""
    began = heard = time.monotonic()
    work = fetch()
    while True:
        if on_progress:
            on_progress(work)
        if work.finished:
            return work
        waited = time.monotonic() - began
        if timeout is not None and waited > timeout:
            raise TimeoutError(f"{name} is still {work.state} after {timeout:g} seconds.")
        time.sleep(min(0.02 + waited / 10, _LONGEST_POLL_SECONDS))
        try:
            work, heard = fetch(), time.monotonic()
        except ServerError:
            if time.monotonic() - heard > _OUTAGE_SECONDS:
                raise


def as_list(texts: str | Sequence[str]) -> list[str]:
    """Return one text, or several, as a list."""
    return [texts] if isinstance(texts, str) else list(texts)


def _numpy_as_python(value: Any) -> Any:
    return value.tolist()
