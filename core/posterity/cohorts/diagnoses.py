"""A long table of (id, code, date), as a flag for each code. No matrix of them is ever made."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from posterity.arrays import Bools, Ints
from posterity.cohorts.directory import DIAGNOSIS
from posterity.cohorts.options import ReadingOptions
from posterity.cohorts.people import IdIndex, find_id_column
from posterity.cohorts.ukbiobank import without_coded_dates
from posterity.errors import InputError, suggest
from posterity.tables import Cells, Table
from posterity.tables.dates import DateOrder, Days, order_shown_by, read_dates

MOST_CODES = 200_000
UNDATED, UNKNOWN_ID = "with no date", "whose id is not in the table"

_FIELD = "diagnosis_column"
_ALIASES = {
    "code": "code icd10 diag_icd10 icd icd_code icd10_code diagnosis diagnosis_code diag dx "
    "phecode read_code snomed condition_concept_id concept_id",
    "date": "date diagnosis_date diag_date event_date event_dt epistart admidate admission_date "
    "condition_start_date start_date",
}


@dataclass(frozen=True)
class Diagnoses:
    """The rows of the cohort that have each code."""

    rows: Mapping[str, Ints]
    """By the name of the code's flag. Each is there once, however many records it has."""
    n_rows: int
    tally: Mapping[str, int]
    """What became of the records. Each is counted once."""

    def flag(self, name: str) -> Bools:
        """Return who has a code."""
        has_it = np.zeros(self.n_rows, bool)
        has_it[self.rows[name]] = True
        return has_it

    def among(self, people: Ints) -> Iterator[tuple[str, Ints]]:
        """Yield each flag's name, and where its holders are among some of the cohort's rows."""
        places = np.full(self.n_rows, -1)
        places[people] = np.arange(len(people))
        for name, rows in self.rows.items():
            found = places[rows]
            yield name, found[found >= 0]


class DiagnosisTable:
    """The long table, of which only the header has been read."""

    def __init__(self, table: Table, id_name: str, options: ReadingOptions) -> None:
        self.table, self._options = table, options
        self._id, self._code, self._date = _assign_columns(table, id_name, options.diagnosis_column)
        if self._date and not options.before:
            raise InputError(
                f"Which diagnoses in {table.name} count? A later one may be a result of the "
                "outcome. Give before: a date, or a column with each person's own.",
                field="before",
            )
        if options.before and not self._date:
            message = f"{table.name} has no column of dates. Name it as date=COLUMN."
            raise InputError(message, field=_FIELD)

    def read(self, index: IdIndex, deadlines: Days | None) -> Diagnoses:
        """Return the codes that were recorded before each row's deadline, reading in batches."""
        order = self._options.date_order or self._date_order()
        number_of: dict[str, int] = {}
        tally: Counter[str] = Counter()
        found = []
        for batch in self.table.batches(filter(None, (self._id, self._code, self._date))):
            rows = index.rows_of(batch, self._id)
            codes = self._code_numbers(batch, number_of)
            faults = {UNKNOWN_ID: rows < 0, "with no code": codes < 0}
            if self._date and deadlines is not None:
                days = without_coded_dates(batch.days(self._date, order))
                faults[UNDATED] = np.isnat(days)
                faults[f"not before {self._options.before}"] = ~(days < deadlines[rows])
            counts = np.ones(batch.n_rows, bool)
            for fault, applies in faults.items():
                tally[fault] += int((counts & applies).sum())
                counts &= ~applies
            tally["used"] += int(counts.sum())
            found.append(codes[counts] * index.n_rows + rows[counts])
        if tally[UNKNOWN_ID] == tally.total():
            message = f"No id in {self.table.name} is one of the table's."
            raise InputError(message, field="diagnoses")

        pairs = np.concatenate(found)
        found.clear()
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        edges = pairs.searchsorted(np.arange(len(number_of) + 1) * index.n_rows)
        pairs %= index.n_rows
        by_code = {
            DIAGNOSIS + code: pairs[edges[number] : edges[number + 1]]
            for code, number in sorted(number_of.items())
        }
        return Diagnoses(by_code, index.n_rows, dict(tally.most_common()))

    def _code_numbers(self, batch: Cells, number_of: dict[str, int]) -> Ints:
        """Return each record's code as a number, or -1. New codes are added to `number_of`."""
        encoded = batch.text(self._code).combine_chunks().dictionary_encode()
        codes = pc.utf8_trim_whitespace(encoded.dictionary)
        if length := self._options.code_length:
            codes = pc.utf8_slice_codeunits(pc.replace_substring(codes, ".", ""), 0, length)
        numbers = [number_of.setdefault(code, len(number_of)) for code in codes.to_pylist()]
        if len(number_of) > MOST_CODES:
            message = f"Column {self._code!r} has more than the limit of {MOST_CODES:,} codes."
            raise InputError(f"{message} Shorten them with code_length.", field="code_length")
        return np.array([*numbers, -1]).take(np.asarray(encoded.indices.fill_null(-1)))

    def _date_order(self) -> DateOrder | None:
        """Return the order that the dates show, reading only as far as they leave it in doubt."""
        for batch in self.table.batches([self._date]) if self._date else ():
            texts = pd.Index(
                pc.unique(batch.text(batch.values.column_names[0])).to_pandas()
            ).dropna()
            order = order_shown_by(texts)
            if order or (len(texts) and not np.isnat(read_dates(texts, None)).any()):
                return order
        return None


def _assign_columns(
    table: Table, id_name: str, named: Mapping[str, str]
) -> tuple[str, str, str | None]:
    """Return the columns of ids, codes and dates."""
    roles = ("id", *_ALIASES)
    for role in named:
        if role not in roles:
            raise InputError(f"{role!r} is not a role. {suggest(role, roles)}", field=_FIELD)
    given = {role: table.find(name, field=_FIELD) for role, name in named.items() if name}
    ids = given.get("id") or find_id_column(table, id_name, field=_FIELD)
    code, date = (
        given.get(role) or (None if role in named else table.first_of(words.split(), field=_FIELD))
        for role, words in _ALIASES.items()
    )
    rest = [column for column in table.columns if column not in ("", ids, code, date)]
    if len(rest) == 1 and (code is None or (date is None and "date" not in named)):
        code, date = code or rest[0], rest.pop() if code else date
    if code is None or (date is None and "date" not in named and len(rest) > 1):
        raise InputError(
            f"Which columns of {table.name} hold the codes and the dates? Name them, as in "
            f"code=COLUMN and date=COLUMN. It has: {', '.join(table.columns[:12])}.",
            field=_FIELD,
        )
    return ids, code, date
