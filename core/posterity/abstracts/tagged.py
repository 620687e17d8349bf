"""MEDLINE (.nbib) and RIS: lines that begin with a tag, one record at a time."""

import re
from collections.abc import Iterator
from typing import Any

import rispy
from Bio import Medline

from posterity.abstracts.record import Record, check_length, pmid_in, year_in
from posterity.errors import InputError
from posterity.tables import Source
from posterity.tables.formats.text import blocks_of_lines

MEDLINE_START, RIS_START = "PMID-", "TY  -"

_MEDLINE_TAG = re.compile(r"[A-Z][A-Z0-9 ]{3}-(?: |$)")
_RIS_TAG = re.compile(r"[A-Z][A-Z0-9]  -(?: |$)")
_RIS_JOURNALS = ("JF", "T2", "JO", "JA", "J2")
_RIS_IDS = ("DO", "UR", "DB", "AN", "ID", "C2", "C3", "C5")
_RIS_FIELDS = ("TY", "AB", "N2", "PY", "Y1", "DA", "UK", *_RIS_JOURNALS, *_RIS_IDS)
# Where exports were joined, and one of them lacked its last line break.
_RUN_ON = re.compile(r"\n(ER  - *(?=TY  -)|SO  - .*(?:\n {6}.*){0,5}?(?=PMID- ))")
_TYPESET_TAG = re.compile(r"^([A-Z][A-Z0-9 ]{3})[\u2013\u2014](?= |$)", re.MULTILINE)
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|/pubmed|/MED)/([0-9]{1,9})")


def read_medline(source: Source, encoding: str) -> Iterator[Record]:
    """Yield the records of a file in PubMed's own text format."""
    for lines in _records(source, encoding, MEDLINE_START, _MEDLINE_TAG):
        fields = Medline.read(lines)  # type: ignore[no-untyped-call]
        yield Record(
            id=fields["PMID"].strip() or None,
            abstract=fields.get("AB", ""),
            doi=_marked_as_doi([*fields.get("AID", []), fields.get("LID", "")]),
            journal=fields.get("JT") or fields.get("TA"),
            year=year_in(fields.get("DP")),
        )


def read_ris(source: Source, encoding: str) -> Iterator[Record]:
    """Yield the records of a reference manager's or a database's export."""
    parser = rispy.RisParser(
        mapping={tag: tag for tag in _RIS_FIELDS},
        list_tags=list(_RIS_FIELDS[1:]),
        skip_unknown_tags=True,
    )
    for number, lines in enumerate(_records(source, encoding, RIS_START, _RIS_TAG), 1):
        parsed = parser.parse_lines(iter(lines))
        if not parsed:
            message = f"Record {number:,} of {source.name} is cut short: it has no line 'ER  -'."
            raise InputError(message)
        fields = parsed[0]
        yield Record(
            id=_pmid(fields),
            abstract=" ".join(fields.get("AB", [])).strip() or " ".join(fields.get("N2", [])),
            doi=_first(fields, "DO"),
            journal=_first(fields, *_RIS_JOURNALS),
            year=year_in(_first(fields, "PY", "Y1", "DA")),
        )


def _marked_as_doi(ids: list[str]) -> str | None:
    found = re.search(r"(?<!\S)(\S+) \[doi\]", " ".join(ids))
    return found[1] if found else None


def _first(fields: dict[str, Any], *tags: str) -> str | None:
    return next((value for tag in tags for value in fields.get(tag, []) if value), None)


def _pmid(fields: dict[str, Any]) -> str | None:
    """RIS has no tag for a PMID, and where one database puts it, the next puts its own id."""
    if link := _PUBMED_LINK.search(" ".join(fields.get("UR", []))):
        return link[1]
    if cochranes := re.match("PUBMED ([0-9]+)", _first(fields, "C3") or ""):
        return cochranes[1]
    database = " ".join(fields.get("DB", [])).casefold()
    if "embase.com" in " ".join(fields.get("UR", [])):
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
    """Yield each record's lines, with wrapped lines joined.

    Both parsers are given one record at a time. On a whole file, rispy would hold all of it and
    take quadratic time on wrapped lines, and Biopython would merge two records where exports were
    joined with no blank line.
    """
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
