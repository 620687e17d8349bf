"""ReadStat in a process of its own, since a damaged file can crash it or exhaust the memory.

This file is also that process's program, so it imports nothing of Posterity's. Each request is a
line of JSON, and each answer is a length and then an Arrow table.
"""

import json
import struct
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa

_LENGTH = struct.Struct("<Q")
_MOST_BYTES = 3 * 2**30


class UnreadableError(Exception):
    """ReadStat refused a file, or did not survive it."""


class ReadStat:
    """One open file, which the caller must no longer read itself."""

    def __init__(self, file: IO[bytes], file_format: str) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, file_format, str(file.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[file.fileno()],
        )
        weakref.finalize(self, _end, self._process)

    def facts(self) -> dict[str, Any]:
        """Return the file's `n_rows`, and each column's `widths`, `types` and `labels`."""
        return dict(json.loads(self._ask(metadataonly=True).schema.metadata[b"facts"]))

    def rows(self, columns: list[str], start: int, length: int) -> pa.Table:
        """Return some rows, with text as text, dates as dates, and all else as doubles."""
        return self._ask(usecols=columns, row_offset=start, row_limit=length)

    def _ask(self, **request: Any) -> pa.Table:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        try:
            with self._lock:
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
                answer = answers.read(*_LENGTH.unpack(answers.read(_LENGTH.size)))
            table = pa.ipc.open_stream(answer).read_all()
        except (OSError, struct.error, pa.ArrowInvalid):
            raise UnreadableError("it is damaged") from None
        if fault := (table.schema.metadata or {}).get(b"fault"):
            raise UnreadableError(fault.decode())
        return table


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:  # which closes its pipes, and waits for it
        pass


def _serve(file_format: str, descriptor: int) -> None:
    import resource

    import pyreadstat

    with suppress(ValueError):  # a lower limit is already set
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    read = getattr(pyreadstat, f"read_{file_format}")
    with open(descriptor, "rb") as file:
        for line in sys.stdin:
            file.seek(0)
            try:
                table = _as_table(*read(file, output_format="dict", **json.loads(line)))
            except Exception as error:
                fault = str(error).rstrip(".") or "it is damaged"
                table = pa.table({}, metadata={"fault": fault.encode(errors="replace")})
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
                writer.write_table(table)
            answer = sink.getvalue()
            sys.stdout.buffer.writelines([_LENGTH.pack(len(answer)), answer])
            sys.stdout.buffer.flush()


def _as_table(data: dict[str, Any], about: Any) -> pa.Table:
    if None in about.column_names:
        raise ValueError("a column has no name")
    types, columns = about.readstat_variable_types, {}
    for name, cells in data.items():
        values = pa.array(cells, pa.string() if types[name] == "string" else None, from_pandas=True)
        columns[name] = values.cast(pa.float64()) if pa.types.is_integer(values.type) else values
    facts = {
        "n_rows": about.number_rows,
        "types": {name: types[name] for name in about.column_names},
        "widths": about.variable_storage_width,
        "labels": {name: [*words.items()] for name, words in about.variable_value_labels.items()},
    }
    return pa.table(columns, metadata={"facts": json.dumps(facts)})


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
