"""Which kind of export a file is, told from its content."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from posterity.abstracts.europe_pmc import read_europe_pmc
from posterity.abstracts.pubmed_xml import read_pubmed_xml
from posterity.abstracts.record import FROM_ELSEWHERE, FROM_EUROPE_PMC, FROM_PUBMED, Record
from posterity.abstracts.tabular import find_columns, read_rows, refuse_citation_list
from posterity.abstracts.tagged import MEDLINE_START, RIS_START, read_medline, read_ris
from posterity.errors import InputError
from posterity.tables import Source, Table, open_table
from posterity.tables.formats import ZIP, is_binary_table
from posterity.tables.formats.archives import files_in
from posterity.tables.formats.text import encoding_of
from posterity.tables.limits import SMALL_BYTES
from posterity.tables.source import unpacked

_HEAD_LENGTH = 4096
_PUBMED_CITATION = re.compile(r"\s*1[.:] .*?\bPMID: [0-9]", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Export:
    """A file of abstracts, of which only the beginning has been read."""

    name: str
    format: str
    records: Callable[[], Iterator[Record]]
    remedy: str
    """How to get this export with its abstracts."""
    is_small: bool
    """Whether reading it all is quick enough for someone to wait."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For a table, which column was taken for what."""


def open_export(source: Source) -> Export | Table:
    """Open a file in a bibliographic format, or a zip archive of such, or else a table."""
    with unpacked(source) as stream:
        head = stream.read(SMALL_BYTES + 1)
    if head.startswith(ZIP) and (files := files_in(source)):
        parts = [open_export(file) for file in files]
        if any(isinstance(part, Export) for part in parts):
            return _joined(source, [as_export(part) for part in parts])
    if not head or is_binary_table(head):
        return open_table(source)
    encoding = encoding_of(source, head)
    text = head[:_HEAD_LENGTH].decode(encoding, "replace").lstrip("\ufeff \t\r\n")
    export = partial(Export, name=source.name, is_small=len(head) <= SMALL_BYTES)

    if re.match(r"<[?!A-Za-z]", text):
        if not re.search("<(?:!DOCTYPE )?Pubmed(?:Book)?Article", text):
            raise InputError(
                f"{source.name} is XML or a web page, but not PubMed's XML. "
                f"{FROM_PUBMED} From other databases, export RIS with the abstracts."
            )
        records = partial(read_pubmed_xml, source)
        return export(format="PubMed XML", records=records, remedy=FROM_PUBMED)
    if re.match(r'\{\s*["}]|\[\s*[{\]]', text):
        records = partial(read_europe_pmc, source, encoding)
        return export(format="Europe PMC JSON", records=records, remedy=FROM_EUROPE_PMC)
    if first_tag := re.search(rf"(?:^|[\r\n])({MEDLINE_START}|{RIS_START})", text):
        if first_tag[1] == MEDLINE_START:
            records = partial(read_medline, source, encoding)
            return export(format="MEDLINE", records=records, remedy=FROM_PUBMED)
        records = partial(read_ris, source, encoding)
        return export(format="RIS", records=records, remedy=FROM_ELSEWHERE)
    if _PUBMED_CITATION.match(text):
        message = f"{source.name} is PubMed's text for reading, in which abstracts are not marked."
        raise InputError(f"{message} {FROM_PUBMED}")
    if re.match(r"FN .*\s+VR ", text):
        message = (
            f"{source.name} is Web of Science's plain text. Export it as RIS or tab-delimited."
        )
        raise InputError(message)
    return open_table(source)


def as_export(opened: Export | Table, columns: Mapping[str, str] | None = None) -> Export:
    """Return an export as it is, and a table as one. `columns` are the table's, by their role."""
    if isinstance(opened, Export):
        return opened
    columns = find_columns(opened, {}) if columns is None else columns
    if "abstract" not in columns:
        refuse_citation_list(opened)
        raise InputError(f"{opened.name} has no column called 'abstract'.")
    return Export(
        name=opened.name,
        format="table of abstracts",
        records=partial(read_rows, opened, columns),
        remedy=f"Its column {columns['abstract']!r} is empty. {FROM_ELSEWHERE}",
        is_small=opened.is_small,
        columns=columns,
    )


def _joined(source: Source, parts: Sequence[Export]) -> Export:
    is_light = source.path.stat().st_size * len(parts) <= SMALL_BYTES
    return Export(
        name=source.name,
        format=", ".join(dict.fromkeys(part.format for part in parts)),
        records=lambda: (record for part in parts for record in part.records()),
        remedy=parts[0].remedy,
        is_small=is_light and all(part.is_small for part in parts),
    )
