"""What a task is: all that an answer depends on, and how to make it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter

from posterity.software import fingerprint, software_versions
from posterity_service.operations.lab import Lab
from posterity_store.inputs import Inputs, StoredDataset, StoredResult
from posterity_store.models.queue import Queue

A = TypeVar("A")

BYTES_READ_A_SECOND = 5 * 10**6
"""About, for a file that is compressed, and parsed."""

_INSTANT_SECONDS, _SHORT_SECONDS = 0.1, 3.0
_ROWS_READ_A_SECOND, _ROWS_TO_OPEN = 10**6, 2000


class Task(BaseModel, ABC):
    """Makes a file, and asks for no rights.

    It names only what its asker may have. So whoever arrives at an equal task may have its file,
    and someone who has lost a right arrives at another task, or at none.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    activity: ClassVar[str]

    @property
    @abstractmethod
    def queue(self) -> Queue | None:
        """None if it is too slight to be worth a worker, and is done in the request."""

    @abstractmethod
    def write(self, lab: Lab, path: Path) -> None:
        """Write the file, in a scratch folder that is the task's own."""

    @classmethod
    def class_name(cls) -> str:
        return f"{cls.__module__}.{cls.__name__}"

    @property
    def sources(self) -> list[str]:
        """The keys of all that it reads in storage."""
        return list(_keys_in([getattr(self, name) for name in type(self).model_fields]))

    @cached_property
    def digest(self) -> str:
        whole = (fingerprint(software_versions()), self.class_name(), self.model_dump_json())
        return hashlib.sha256("\n".join(whole).encode()).hexdigest()


class Inquiry(Task, Generic[A]):
    """A task whose file is an answer for the server itself to read."""

    is_remembered: ClassVar[bool] = False
    """Whether a small answer that is often wanted is kept in memory, if the request made it."""

    @abstractmethod
    def answer(self, lab: Lab) -> A: ...

    def may_change(self, answer: A) -> bool:
        """Return whether an answer tells of a trouble that can be mended, and so is given once."""
        return False

    def write(self, lab: Lab, path: Path) -> None:
        path.write_bytes(_shape_of(type(self)).dump_json(self.answer(lab)))

    def read(self, file: IO[bytes]) -> A:
        answer: A = _shape_of(type(self)).validate_json(file.read())
        return answer


def queue_for(seconds: float) -> Queue | None:
    """Return where to do what should take about so long."""
    return None if seconds < _INSTANT_SECONDS else "short" if seconds < _SHORT_SECONDS else "long"


def queue_to_look(seconds: float) -> Queue | None:
    """Return the same for a look that a page waits for, which never stands behind long runs."""
    return queue_for(seconds) and "short"


def queue_to_read(results: Iterable[StoredResult]) -> Queue | None:
    """Return where to go through the rows of some results, for a page that shows little of them."""
    rows = (_ROWS_TO_OPEN + sum(result.table_sizes.values()) for result in results)
    return queue_to_look(sum(rows) / _ROWS_READ_A_SECOND)


def _keys_in(value: object) -> Iterator[str]:
    match value:
        case StoredDataset(key=key) | StoredResult(folder=key):
            yield key
        case Inputs():
            yield from _keys_in([*value.datasets.values(), *value.earlier])
        case dict():
            yield from _keys_in([*value.values()])
        case list() | tuple():
            for item in value:
                yield from _keys_in(item)


@cache
def _shape_of(inquiry: type[Inquiry[Any]]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(inquiry.answer)["return"])
