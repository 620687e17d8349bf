"""Tables whose rows are abstracts, or P-values taken from papers."""

from collections.abc import Iterator, Mapping

from posterity.abstracts.record import Record, pmid_in, year_in
from posterity.errors import InputError, suggest
from posterity.numerics.numerals import MISSING_NUMBERS
from posterity.tables import Table

_PMIDS = ("pmid", "pubmedID", "Medline PMID")
_USUAL_NAMES = {
    "abstract": ("abstract", "abstracts", "abstractText", "Abstract Note", "AB"),
    "id": (*_PMIDS, "paper", "paper_id", "article_id", "study", "study_id", "UT", "id"),
    "doi": ("doi",),
    "journal": ("journal", "journalTitle", "Source title", "Publication Title"),
    "year": ("year", "Publication Year", "pubYear"),
    "censored": ("censored", "truncated", "pvalueTruncated", "is_censored", "is_truncated"),
    "relation": ("relation", "operator", "comparator", "p_comp"),
    # The reader of tests knows the usual names of these.
    "p": (),
    "log10_p": (),
    "group": (),
}
# Web of Science's tags. Its ID holds keywords, and in another table PY may be person-years.
_FIELD_TAGS = {
    "id": (*_PMIDS, "PM", "UT"),
    "doi": ("doi", "DI"),
    "journal": ("journal", "SO"),
    "year": ("year", "PY"),
}
_SCOPUS_BLANK = "[No abstract available]"
_RECORD_ROLES = ("abstract", "id", "doi", "journal", "year", "group")


def find_columns(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """Return the column of each role that has one. An empty name in `chosen` gives none."""
    for role in chosen:
        if role not in _USUAL_NAMES:
            message = f"A column cannot be {role!r}. {suggest(role, _USUAL_NAMES)}"
            raise InputError(message, field="column")
    has_tags = "AB" in table.columns and not {"UT", "SO"}.isdisjoint(table.columns)
    known = _USUAL_NAMES | (_FIELD_TAGS if has_tags else {})
    usual = {role: table.first_of(names) for role, names in known.items() if role not in chosen}
    named = {role: table.find(name, field="column") for role, name in chosen.items() if name}
    columns = {role: column for role, column in (usual | named).items() if column is not None}
    if columns.keys() & {"p", "log10_p"}:
        columns.pop("abstract", None)
    return columns


def paper_named(cell: str) -> str | None:
    """Return a cell's id. Papers that share a mark such as `-` or `#REF!` are not one paper."""
    name = cell.removesuffix(".0")  # as pandas writes a PMID
    return None if name in MISSING_NUMBERS else pmid_in(name) or name


def read_rows(table: Table, columns: Mapping[str, str]) -> Iterator[Record]:
    """Yield a record for each row of a table of abstracts."""
    roles = [role for role in _RECORD_ROLES if role in columns]
    for batch in table.batches(columns[role] for role in roles):
        for cells in zip(*(batch.text(columns[role]).to_pylist() for role in roles), strict=True):
            row = dict(zip(roles, cells, strict=True))
            yield Record(
                id=paper_named(row.get("id") or ""),
                abstract=(row["abstract"] or "").removeprefix(_SCOPUS_BLANK),
                doi=row.get("doi"),
                journal=row.get("journal"),
                year=year_in(row.get("year")),
                group=row.get("group"),
            )
