"""MEDLINE (.nbib) and RIS: lines that begin with a tag, one record at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from posterity.abstracts.record import Record, check_length, pmid_in, year_in
from posterity.errors import InputError
from posterity.tables import Source
from posterity.tables.formats.text import blocks_of_lines

MEDLINE_START, RIS_START = "PMID-", "TY  -"

_MEDLINE_TAG = re.compile(r"[A-Z][A-Z0-9 ]{3}-(?: |$)")
_RIS_TAG = re.compile(r"[A-Z][A-Z0-9]  -(?: |$)")
_RIS_JOURNALS = ("JF", "T2", "JO", "JA", "J2")
# Where exports were joined, and one of them lacked its last line break.
_RUN_ON = re.compile(r"\n(ER  - *(?=TY  -)|SO  - .*(?:\n {6}.*){0,5}?(?=PMID- ))")
_TYPESET_TAG = re.compile(r"^([A-Z][A-Z0-9 ]{3})[\u2013\u2014](?= |$)", re.MULTILINE)
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|/pubmed|/MED)/([0-9]{1,9})")

Fields: TypeAlias = dict[str, list[str]]
"""A record's values, under their tags."""


def read_medline(source: Source, encoding: str) -> Iterator[Record]:
    """Yield the records of a file in PubMed's own text format."""
    for lines in _records(source, encoding, MEDLINE_START, _MEDLINE_TAG):
        fields = _by_tag((line[:4].rstrip(), line[6:].rstrip()) for line in lines)
        yield Record(
            id=_joined(fields, "PMID").strip() or None,
            abstract=_joined(fields, "AB"),
            doi=_marked_as_doi(_joined(fields, "AID", "LID")),
            journal=_joined(fields, "JT") or _joined(fields, "TA") or None,
            year=year_in(_joined(fields, "DP")),
        )


def read_ris(source: Source, encoding: str) -> Iterator[Record]:
    """Yield the records of a reference manager's or a database's export."""
    for number, lines in enumerate(_records(source, encoding, RIS_START, _RIS_TAG), 1):
        tags = [line[:2] for line in lines]
        if "ER" not in tags:
            message = f"Record {number:,} of {source.name} is cut short: it has no line 'ER  -'."
            raise InputError(message)
        fields = _by_tag((line[:2], line[6:].strip()) for line in lines[: tags.index("ER")])
        yield Record(
            id=_pmid(fields),
            abstract=_joined(fields, "AB").strip() or _joined(fields, "N2"),
            doi=_first(fields, "DO"),
            journal=_first(fields, *_RIS_JOURNALS),
            year=year_in(_first(fields, "PY", "Y1", "DA")),
        )


def _by_tag(pairs: Iterable[tuple[str, str]]) -> Fields:
    fields: Fields = {}
    for tag, value in pairs:
        fields.setdefault(tag, []).append(value)
    return fields


def _joined(fields: Fields, *tags: str) -> str:
    return " ".join(value for tag in tags for value in fields.get(tag, []))


def _marked_as_doi(ids: str) -> str | None:
    found = re.search(r"(?<!\S)(\S+) \[doi\]", ids)
    return found[1] if found else None


def _first(fields: Fields, *tags: str) -> str | None:
    return next((value for tag in tags for value in fields.get(tag, []) if value), None)


def _pmid(fields: Fields) -> str | None:
    """RIS has no tag for a PMID, and where one database puts it, the next puts its own id."""
    if link := _PUBMED_LINK.search(_joined(fields, "UR")):
        return link[1]
    if cochranes := re.match("PUBMED ([0-9]+)", _first(fields, "C3") or ""):
        return cochranes[1]
    database = _joined(fields, "DB").casefold()
    if "embase.com" in _joined(fields, "UR"):
        tags = ["C5"]
    elif "scopus" in database:
        tags = ["C2"]
    elif "ovid medline" in database:
        tags = ["AN", "ID"]
    else:
        tags = ["AN"] if re.search("^$|medline|pubmed(?! central)", database) else []
    return pmid_in(_first(fields, *tags) or "")


def _mended(block: str) -> str:
    if not block.isascii():
        block = block.replace("\ufeff", "").replace("\xa0", " ")
        block = _TYPESET_TAG.sub(r"\1-", block)
    return _RUN_ON.sub(r"\g<0>\n", block)


def _records(
    source: Source, encoding: str, start: str, tag: re.Pattern[str]
) -> Iterator[list[str]]:
    """Yield each record's lines, with wrapped lines joined."""
    fields: list[list[str]] = []
    length = 0
    for block in blocks_of_lines(source, encoding):
        for line in _mended(block).split("\n"):
            if line.startswith(start):
                if fields:
                    yield [" ".join(field) for field in fields]
                fields, length = [[line]], 0
            elif fields and tag.match(line):
                fields.append([line.ljust(6)])
            elif fields and line.strip():
                fields[-1].append(line.strip())
            length += len(line)
            check_length(source, "record", length)
    if fields:
        yield [" ".join(field) for field in fields]
