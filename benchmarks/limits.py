"""Files past each stated limit, and just under it, read under a cap on memory and time.

python -m benchmarks.limits [WORD]...     only the cases whose names have one of these words
"""

import argparse
import gzip
import http.client
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from isal import igzip

from benchmarks.measuring import POSTERITY, cached, run, serving, timed
from posterity.tables import limits
from posterity_client.home import ServerInfo

MEGABYTE = 2**20
MOST_CPU_SECONDS = 120
LONG_ROW = b"rs1,0.5," + b"x" * (MEGABYTE - 9) + b"\n"
LONG_NAME = b"x" * (MEGABYTE - 9) + b",0.5,rs1\n"
HEADER = b"id,p,note\n"


class Case(NamedTuple):
    name: str
    write: Callable[[Path], object]
    expected: str
    """Words of the refusal, or of the result."""
    gigabytes: int = 4
    """The cap on memory, of which Arrow reserves one without using it."""


def gzipped(header: bytes, block: bytes, count: int) -> bytes:
    """Return a header and many copies of a block. Gzip allows the copies to be packed once."""
    return gzip.compress(header) + gzip.compress(block) * count


def text(content: Callable[[], bytes]) -> Callable[[Path], object]:
    return lambda path: path.write_bytes(content())


def archive(files: Callable[[], Iterable[Iterable[bytes]]]) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for number, blocks in enumerate(files()):
                with packed.open(f"part{number}", "w", force_zip64=True) as member:
                    member.writelines(blocks)

    return write


def wide(columns: int) -> bytes:
    names = b"".join(b",x%d" % number for number in range(columns - 1))
    return igzip.compress(b"p" + names + b"\n" + (b"0.5" + b",1" * (columns - 1) + b"\n") * 500)


def long_line(length: int) -> bytes:
    return gzip.compress(HEADER + b"a,0.5,b\n" * 300 + b"rs1,0.5,".ljust(length, b"x") + b"\n")


def parquet(path: Path, *, rows: int, name_length: int, delta: bool = False) -> None:
    """Write copies of one row, without the schema that would declare its name a factor."""
    at_once = min(rows, 100 if delta else 10**6)
    name = pa.DictionaryArray.from_arrays(np.zeros(at_once, np.int8), ["x" * name_length])
    table = pa.table({"id": name.cast(pa.string()) if delta else name, "p": np.full(at_once, 0.5)})
    packing = {"use_dictionary": False, "column_encoding": {"id": "DELTA_BYTE_ARRAY"}}
    settings = {"store_schema": False, "compression": "zstd", "write_statistics": False}
    with pq.ParquetWriter(path, table.schema, **settings, **packing if delta else {}) as writer:
        for _ in range(rows // at_once):
            writer.write_table(table)


def workbook(path: Path, *, rows: int, columns: int, note: str = "", first_row: int = 2) -> None:
    """Write a sheet's XML directly, which is many times quicker than through a library."""
    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        book.add_worksheet().write_row(
            0, 0, ["p", note or "x", *map("x{}".format, range(2, columns))]
        )
    with zipfile.ZipFile(path) as made:
        parts = {name: made.read(name) for name in made.namelist()}
    top, end, bottom = parts.pop(sheet := "xl/worksheets/sheet1.xml").partition(b"</sheetData>")
    letters = map(xlsxwriter.utility.xl_col_to_name, range(columns))
    cells = [f'<c r="{letter}#"><v>0.5</v></c>' for letter in letters]
    if note:
        cells[1] = '<c r="B#" t="s"><v>1</v></c>'
    row = f'<row r="#">{"".join(cells)}</row>'.encode()
    body = (row.replace(b"#", b"%d" % number) for number in range(first_row, rows + 1))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
        with packed.open(sheet, "w") as member:
            member.writelines(chain([top], body, [end, bottom]))


def cases() -> Iterator[Case]:
    megabytes, millions = limits.MOST_UNPACKED_BYTES // MEGABYTE, limits.MOST_ROWS // 10**6
    unpacked, too_long = "when it is unpacked", f"{limits.MOST_ROWS:,} rows"

    def copies(block: bytes, count: int) -> Callable[[Path], object]:
        return text(lambda: gzipped(HEADER, block, count))

    yield Case("unpacked size, past: gzip", copies(LONG_ROW, 5 * megabytes), unpacked)
    yield Case("unpacked size, past: gzip of long names", copies(LONG_NAME, 30_000), unpacked)
    yield Case(
        "unpacked size, past: gzips in a zip",
        archive(lambda: repeat([gzipped(HEADER, LONG_ROW, 15)], limits.MOST_FILES)),
        unpacked,
    )
    yield Case(
        "unpacked size, past: zip",
        archive(lambda: [chain([HEADER], repeat(LONG_ROW, megabytes + 1))]),
        unpacked,
    )
    yield Case("unpacked size, under", copies(LONG_ROW, megabytes - 1), "20,479 tests")
    yield Case("rows, past: gzip", copies(b"a,0.5,b\n" * 10**6, 20 * millions), too_long)
    yield Case("rows, past: blank lines", copies(b"\n" * 10**6, 20 * millions), too_long)
    yield Case(
        "rows, a fifth of the limit", copies(b"a,0.5,b\n" * 10**6, millions // 5), "tests", 5
    )
    yield Case("columns, past", text(lambda: wide(limits.MOST_COLUMNS + 1)), "100,000 columns")
    yield Case("columns, under", text(lambda: wide(limits.MOST_COLUMNS)), "500 tests")
    yield Case("line, past", text(lambda: long_line(limits.MOST_LINE_LENGTH + 1)), "line longer")
    yield Case("line, past: endless", copies(b"x" * MEGABYTE, 5 * megabytes), "line longer")
    yield Case("line, under", text(lambda: long_line(limits.MOST_LINE_LENGTH)), "301 tests")
    tiny = [HEADER + b"a,0.5,b\n"]
    yield Case("files, past", archive(lambda: [tiny] * (limits.MOST_FILES + 1)), "10,000 files")
    yield Case("files, under", archive(lambda: [tiny] * limits.MOST_FILES), "10,000 tests")
    yield Case("parquet, past: rows", partial(parquet, rows=10**8 + 10**6, name_length=1), too_long)
    names = partial(parquet, name_length=MEGABYTE)
    yield Case("parquet, past: copies of a long name", partial(names, rows=10**6), unpacked)
    yield Case("parquet, past: delta encoding", partial(names, rows=21_000, delta=True), unpacked)
    for name, shape, expected in (
        ("past: a far cell", {"rows": 2**20, "columns": 2**14, "first_row": 2**20}, "workbook"),
        ("past: copies of a text", {"rows": 10**6, "columns": 2, "note": "x" * 32_000}, "workbook"),
        ("under", {"rows": 10**6, "columns": limits.MOST_SHEET_CELLS // 10**6}, "999,999 tests"),
    ):
        yield Case(f"workbook, {name}", partial(workbook, **shape), expected)


def attempt(case: Case) -> str:
    file = cached("limit-" + "".join(filter(str.isalnum, case.name)), case.write)
    caps = ["prlimit", f"--data={case.gigabytes * 2**30}", f"--cpu={MOST_CPU_SECONDS}"]
    printed, cost = run([*caps, POSTERITY, "run", "fdr", file], status=None)
    last = printed.strip().rpartition("\n")[2]
    outcome = "refused" if last.startswith("Error") else "read"
    verdict = outcome if case.expected in last else f"FAILED: {last[:200]}"
    return f"| {case.name} | {file.stat().st_size / 1e6:.1f} MB | {verdict} | {cost} |"


def upload() -> str:
    """Announce an upload past the limit, which is to be refused before any of it is sent."""
    with serving() as server:
        info = ServerInfo.read(server.home)
        connection = http.client.HTTPConnection(urlsplit(info.url).netloc, timeout=60)
        headers = {"Authorization": f"Bearer {info.token}", "Content-Length": str(21 * 2**30)}
        connection.request("POST", "/api/v1/datasets?study=limits&name=huge", headers=headers)
        response, cost = timed(connection.getresponse, 1)
        connection.close()
    verdict = "refused" if response.status == 413 else f"FAILED: status {response.status}"
    return f"| upload, past | 21 GB | {verdict} | {cost} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], metavar="WORD")
    words = parser.parse_args().words
    print("| Limit | File | Outcome | Cost |")
    attempts = {"upload": upload} | {case.name: partial(attempt, case) for case in cases()}
    for name, work in attempts.items():
        if any(word in name for word in words):
            print(work(), flush=True)


if __name__ == "__main__":
    main()
