"""A cohort's files as one table, whose columns are read one at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Ints
from posterity.cohorts import lists
from posterity.cohorts.columns import Column, Reading, only_rows, read_column, without_codes
from posterity.cohorts.diagnoses import UNDATED, UNKNOWN_ID, Diagnoses, DiagnosisTable
from posterity.cohorts.directory import Directory
from posterity.cohorts.files import Files, name_of, open_file, with_options
from posterity.cohorts.options import ReadingOptions
from posterity.cohorts.people import People, find_id_column
from posterity.cohorts.spool import by_columns, each_column
from posterity.cohorts.ukbiobank import without_coded_dates
from posterity.errors import InputError, suggest
from posterity.notation import count_of, some_of
from posterity.tables import Cells, Table
from posterity.tables.dates import AMBIGUOUS, Days, read_dates, readings_as_dates

T = TypeVar("T")

NO_OUTCOME = "no outcome"

_EVERY_COLUMN = "*"


@dataclass(frozen=True, kw_only=True)
class Headers:
    """A cohort's tables, opened but not read, and the columns that tie them together."""

    files: Files
    options: ReadingOptions
    main: Table
    outcomes: Table | None
    diagnoses: DiagnosisTable | None
    outcome: str
    id: str | None
    follow_up: Sequence[str]
    """The outcome's times, as they were typed."""

    @classmethod
    def of(
        cls,
        files: Files,
        options: ReadingOptions,
        outcome: str,
        id: str | None,
        follow_up: Sequence[str],
    ) -> "Headers":
        """Open the tables, and refuse what their headers show to be wrong."""
        files = {slot: with_options(slot, file, options) for slot, file in files.items()}
        main = open_file(files, "data")
        outcomes = open_file(files, "outcomes") if "outcomes" in files else None
        if id is not None:
            id = main.find(id, field="id")
        elif files.keys() & {"outcomes", "diagnoses", "exclude_rows"}:
            id = find_id_column(main)
        diagnoses = None
        if "diagnoses" in files:
            diagnoses = DiagnosisTable(open_file(files, "diagnoses"), id or "", options)
        elif options.before or options.code_length or options.diagnosis_column:
            message = "before, code_length and diagnosis_column need a table of diagnoses."
            raise InputError(message, field="diagnoses")
        return cls(
            files=files,
            options=options,
            main=main,
            outcomes=outcomes,
            diagnoses=diagnoses,
            outcome=(outcomes or main).find(outcome, field="outcome"),
            id=id,
            follow_up=follow_up,
        )

    @property
    def is_small(self) -> bool:
        """Whether someone can wait for it all to be read."""
        tables = (self.main, self.outcomes, self.diagnoses and self.diagnoses.table)
        return all(table.is_small for table in tables if table)

    @property
    def from_outcomes(self) -> list[str]:
        """The columns that the table of outcomes adds. Its outcome and times hide any namesakes."""
        if self.outcomes is None:
            return []
        taken = {"", find_id_column(self.outcomes, self.id, field="outcomes"), *self.main.columns}
        directory = Directory(self.outcomes.columns, self.outcomes.name)
        taken -= {self.outcome, *(one for name in self.follow_up for one in directory[name])}
        return [name for name in self.outcomes.columns if name not in taken]

    @property
    def columns(self) -> list[str]:
        """Every column but the diagnoses' flags."""
        added = self.from_outcomes
        return [name for name in self.main.columns if name not in added] + added


class Cohort:
    """The joined table. Making it settles who is in it, and reads only the columns that decide."""

    def __init__(self, headers: Headers) -> None:
        self.headers, self._warnings = headers, list[str]()
        self._options, self._from_outcomes = headers.options, set(headers.from_outcomes)
        self._main = by_columns(headers.main)
        self.directory = Directory(headers.columns, headers.main.name)
        self._missing = self._missing_codes()
        self.people = self._join()
        self.deadline_column, deadlines = self._deadlines()
        outcome = Reading(missing_codes=self._codes_of(headers.outcome))
        self.outcome = read_column(
            self._cells(headers.outcome), outcome, self._rows(headers.outcome)
        )
        if (is_missing := self.outcome.is_missing).any() and not is_missing.all():
            self.leave_out(is_missing, NO_OUTCOME)

        self.diagnoses = Diagnoses({}, self.people.n_read, {})
        self.columns = headers.columns
        if headers.diagnoses:
            self.diagnoses = headers.diagnoses.read(self.people.index, deadlines)
            self.columns += self.diagnoses.rows
            self.directory = Directory(self.columns, headers.main.name)
        self.types = self._listed("types", lists.read_types)
        self.types |= dict.fromkeys(self.directory.find(self._options.factor, "factor"), "factor")
        self.labels = self._listed("labels", lists.read_labels)
        self.excluded = list(self._listed("exclude_columns", self._read_excluded_columns))

    @property
    def warnings(self) -> list[str]:
        return [*self._warnings, *self._warnings_about_rows()]

    def leave_out(self, is_out: Bools, reason: str) -> None:
        """Stop using some of the rows that are in use."""
        if is_out.any():
            self.people.leave_out(is_out, reason)
            self.outcome = Column(self.outcome.name, self.outcome.values[~is_out])

    def column(self, name: str, type: lists.ColumnType | None = None) -> Column:
        """Return one column, as some type or as any other would be read."""
        if name in self.diagnoses.rows:
            return self._flag(name)
        reading = replace(self._reading(name), type=type or self.types.get(name))
        return read_column(self._cells(name), reading, self._rows(name))

    def dates(self, name: str) -> Column:
        """Return a column of dates, or refuse one that could be day first or month first."""
        if not (self._cells(name).is_text(name) or name in self.types):
            return self.column(name)
        return Column(name, self._days(name))

    def read(self, names: Sequence[str]) -> Iterator[tuple[str, Callable[[], Column]]]:
        """Yield each name with a function that returns its column, or refuses one of its cells."""
        for table, some in groupby(names, self._table_of):
            if table is None:
                yield from ((name, partial(self._flag, name)) for name in some)
                continue
            for cells in each_column(table, list(some), self.people.n_read):
                (name,) = cells.values.column_names
                yield name, partial(read_column, cells, self._reading(name), self._rows(name))

    def complaint(self, name: str, person: int, fault: str) -> InputError:
        """Return an error that quotes one person's cell and its place."""
        rows = self._rows(name)
        return self._cells(name).complaint(name, person if rows is None else rows[person], fault)

    def _join(self) -> People:
        headers = self.headers
        row_names = "" if "" in headers.main.columns else None
        people = People(self._main, headers.id or row_names, headers.outcome)
        if "exclude_rows" in headers.files:
            name = name_of(headers.files, "exclude_rows")
            ids = lists.read_excluded_ids(
                headers.files, headers.id or "", have_spaces=people.ids_have_spaces
            )
            if n_unknown := people.exclude(ids, name):
                self._warnings.append(
                    f"The table lacks {count_of(n_unknown, 'id')} of those in {name}."
                )
        if headers.outcomes or headers.diagnoses:
            people.require_ids()
        if headers.outcomes:
            people.join(headers.outcomes)
        return people

    def _deadlines(self) -> tuple[str | None, Days | None]:
        """Return the column that `before` names, if any, and the day for each row of the table."""
        before, order = self._options.before, self._options.date_order
        if not before:
            return None, None
        typed = pd.Index([before])
        if not np.isnat(day := read_dates(typed, order)[0]):
            return None, np.full(self.people.n_read, day)
        if len(readings_as_dates(typed)) > 1:
            raise InputError(f"{before!r} {AMBIGUOUS}.", field="before")
        if len(found := self.directory[before]) != 1:
            message = f"{before!r} is neither a date, such as 2020-03-01, nor one column."
            raise InputError(f"{message} {suggest(before, self.headers.columns)}", field="before")
        (name,), deadlines = found, np.full(self.people.n_read, np.datetime64("NaT", "D"))
        deadlines[self.people.rows] = self._days(name)
        self.people.leave_out(np.isnat(deadlines[self.people.rows]), f"no date in {name}")
        return name, deadlines

    def _days(self, name: str) -> Days:
        rows = self._rows(name)
        cells, _ = without_codes(only_rows(self._cells(name), rows), name, self._codes_of(name))
        days = without_coded_dates(cells.days(name, self._options.date_order))
        return days if rows is None else days[rows]

    def _reading(self, name: str) -> Reading:
        return Reading(
            type=self.types.get(name),
            missing_codes=self._codes_of(name),
            negative_missing=self._options.negative_missing,
        )

    def _missing_codes(self) -> dict[str, tuple[str, ...]]:
        codes: dict[str, tuple[str, ...]] = {}
        for name, typed in self._options.missing.items():
            is_for_all = name == _EVERY_COLUMN
            for column in [name] if is_for_all else self.directory.find([name], "missing"):
                codes[column] = (*codes.get(column, ()), *map(str.strip, typed.split(",")))
        return codes

    def _codes_of(self, name: str) -> tuple[str, ...]:
        return self._missing.get(_EVERY_COLUMN, ()) + self._missing.get(name, ())

    def _listed(self, slot: str, read: Callable[[Files], Mapping[str, T]]) -> dict[str, T]:
        """Return what a list says of each column. It may serve other tables too."""
        if slot not in self.headers.files:
            return {}
        said, file = read(self.headers.files), name_of(self.headers.files, slot)
        unknown = [name for name in said if not self.directory[name]]
        named = f"{some_of(unknown)}."
        if unknown and len(unknown) == len(said):
            raise InputError(f"{file} names none of the columns. It has: {named}", field=slot)
        if unknown and slot != "labels":
            lacked = count_of(len(unknown), "column")
            self._warnings.append(f"The table lacks {lacked} of those in {file}: {named}")
        return {column: said[name] for name in said for column in self.directory[name]}

    def _read_excluded_columns(self, files: Files) -> dict[str, None]:
        return dict.fromkeys(lists.read_excluded_columns(files, self.columns))

    def _warnings_about_rows(self) -> list[str]:
        reasons = Counter(row.reason for row in self.people.left_out)
        warnings = [f"Left out {count_of(n, 'row')}: {reason}." for reason, n in reasons.items()]
        for fault in (UNDATED, UNKNOWN_ID):
            if n := self.diagnoses.tally.get(fault):
                warnings.append(f"Passed over {count_of(n, 'diagnosis', 'diagnoses')} {fault}.")
        return warnings

    def _table_of(self, name: str) -> Table | None:
        if name in self.diagnoses.rows:
            return None
        return self.headers.outcomes if name in self._from_outcomes else self._main

    def _cells(self, name: str) -> Cells:
        is_added = name in self._from_outcomes
        return ((is_added and self.headers.outcomes) or self._main).read([name])

    def _rows(self, name: str) -> Ints | None:
        return self.people.rows_in(outcomes=name in self._from_outcomes)

    def _flag(self, name: str) -> Column:
        has_it, rows = self.diagnoses.flag(name), self._rows(name)
        return Column(name, has_it if rows is None else has_it[rows])
