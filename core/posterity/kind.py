"""What defines a kind of analysis. The API's schema and the command's options come from this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import ValidationError

from posterity import progress
from posterity.columns import Columns, label_of
from posterity.errors import InputError, suggest
from posterity.manuscript import Manuscript
from posterity.options import Parameters
from posterity.priors import Prior
from posterity.references import Paragraph
from posterity.result import Result
from posterity.stages import Computation
from posterity.tables import Source
from posterity.tables.source import as_main_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure


P = TypeVar("P", bound=Parameters)

EVERY_ROW = "listed"
"""What stands out in a table that lists only discoveries."""


@dataclass(frozen=True, kw_only=True)
class Job(Generic[P]):
    """All that one analysis is computed from."""

    parameters: P
    files: Mapping[str, Source] = field(default_factory=dict)
    prior: Prior | None = None
    earlier: Sequence[Result] = ()
    earlier_names: Sequence[str] = ()
    """What their owner calls them: each one's analysis, or its folder."""


@dataclass(frozen=True, kw_only=True)
class FileSlot:
    """A file that a kind reads. The one named `data` is the command's FILE; others are options."""

    name: str = "data"
    help: str
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class PriorSlot:
    """The priors that a kind takes, by their `form`."""

    forms: tuple[str, ...]
    help: str
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class EarlierSlot:
    """The earlier results that a kind builds on, by their kind."""

    kinds: tuple[str, ...]
    help: str
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class Listing:
    """How to show one of a result's tables to a reader. Tables without one are only downloaded."""

    table: str
    columns: tuple[str, ...]
    """The columns worth a screen's width. Any that a result lacks are passed over, and `q_*`
    stands for all that begin so."""
    strongest_first: tuple[str, ...] = ()
    """The columns that rank the rows, with `-` before one that descends."""
    finding: str | None = None
    """The column that names a row, if the rows are findings. A group lists its `members`."""
    standing_out: str | None = None
    """The rows that count as found, such as `q<={fdr_level}`, with names from the summary in
    braces, or `EVERY_ROW`. They must be its strongest, and all are indexed. Two runs are compared
    by them, or without this by their strongest rows."""
    is_answer: bool = False
    """Whether it is the answer itself, and so is shown whole, in order, and before any figure."""
    follows_input: bool = False
    """Whether its rows are the main file's, in order, whose columns can then go beside it. If it
    has only some, its column `input_row` says which."""

    def without(self, hidden: Collection[str]) -> "Listing":
        return replace(self, columns=tuple(name for name in self.columns if name not in hidden))

    def shown(self, names: Collection[str]) -> list[str]:
        """Return those of a table's columns that it lists, in the order to show them."""
        return [name for wanted in self.columns for name in names if fnmatchcase(name, wanted)]


@dataclass(frozen=True, kw_only=True)
class Kind(ABC, Generic[P]):
    """A method as the command line, the API and the history see it."""

    name: str
    question: str
    """What the method answers, in one line."""
    is_offered: bool = True
    """Whether the web form lists it among the questions to ask."""
    parameters: type[P]
    method: Callable[[P, Mapping[str, Any]], Paragraph | str] = lambda parameters, summary: ""
    """What was done, for a methods section, given the summary. Text alone cites nothing."""
    files: tuple[FileSlot, ...] = ()
    prior: PriorSlot | None = None
    earlier: EarlierSlot | None = None
    check: Callable[[Job[P]], object] = lambda job: None
    """Raises `InputError` for what can be seen to be wrong while a submitter waits."""
    preview: Callable[[Job[P]], Result] | None = None
    """Says how the input is understood, and what the run would cost, without computing it."""
    makes_prior: bool = False
    """Whether a server keeps the result's `learned_prior` as a version of a stored prior."""
    track_record: Callable[[Mapping[int, Result]], list[dict[str, Any]]] | None = None
    """For a kind that judges its earlier run's prior: adds up its results, given by run and
    newest first. Each row lists the `runs` that count in it."""
    listings: tuple[Listing, ...] = ()
    quoting_tables: tuple[str, ...] = ()
    """The tables that quote rows of its files. Results are shared without these."""
    columns: Columns = field(default_factory=dict)
    """What its columns and summary values are, by name. A table's title may stand here too."""
    figures: Mapping[str, Callable[[Result], "Figure | None"]] = field(default_factory=dict)
    """Drawn on request from the result alone. None where a result has no such figure."""
    details: Callable[[Mapping[str, Any]], Collection[str]] | None = None
    """Given a summary, names the values, columns, tables and figures that are shown only on
    request. A kind that has any is shown with its answer first."""
    manuscript: Callable[[Result], Manuscript | None] | None = None
    """Its tables as a journal sets them. None where a result has none."""

    @abstractmethod
    def stages(self, job: Job[P]) -> Computation[Result]:
        """Return the job's computation, without starting it."""

    def label(self, name: str) -> str:
        """Return a reader's words for a column, a summary value or a table."""
        return label_of(self.columns, name)

    def details_of(self, summary: Mapping[str, Any]) -> Collection[str]:
        return self.details(summary) if self.details else ()

    def listing(self, table: str) -> Listing:
        """Return how to show one of its tables. One that it does not list has no columns."""
        listed = (listing for listing in self.listings if listing.table == table)
        return next(listed, Listing(table=table, columns=()))

    def parse(self, options: Mapping[str, Any]) -> P:
        """Return the parameters that these options give, with the defaults filled in."""
        known = self.parameters.model_fields
        for name in options:
            if name not in known:
                message = f"{self.name} has no option {name!r}. {suggest(name, known)}"
                raise InputError(message, field=name)
        try:
            return self.parameters.model_validate(options)
        except ValidationError as error:
            raise InputError.from_validation(error) from None

    def job(
        self,
        options: Mapping[str, Any],
        *,
        files: Mapping[str, Source],
        prior: Prior | None = None,
        earlier: Sequence[tuple[str, Result]] = (),
        earlier_names: Sequence[str] = (),
    ) -> Job[P]:
        """Return a job with all that its kind needs. Each earlier result comes with its kind."""
        parameters = self.parse(options)
        self.require_inputs(files, prior, [kind for kind, _ in earlier])
        if "data" in files:
            files = {**files, "data": as_main_file(files["data"], parameters)}
        results = [result for _, result in earlier]
        names = earlier_names or [f"result {number + 1}" for number in range(len(results))]
        return Job(
            parameters=parameters, files=files, prior=prior, earlier=results, earlier_names=names
        )

    def require_inputs(
        self, slots: Collection[str], prior: Prior | None, earlier_kinds: Sequence[str]
    ) -> None:
        """Refuse an input that it lacks or cannot take. Nothing is read."""
        self._check_files(slots)
        self._check_prior(prior)
        self._check_earlier(earlier_kinds)

    def look_over(self, job: Job[P]) -> Result:
        """Return a job's preview. A kind that has none says only whether it would be accepted."""
        if self.preview:
            return self.preview(job)
        self.check(job)
        return Result(headline="The input would be accepted.", summary={}, tables={})

    def _check_files(self, files: Collection[str]) -> None:
        slots = {slot.name: slot for slot in self.files}
        for name in files:
            if name not in slots:
                message = f"{self.name} takes no file as {name!r}. {suggest(name, slots)}"
                raise InputError(message, field=name)
        for slot in self.files:
            if slot.required and slot.name not in files:
                raise InputError(f"{self.name} needs a file. {slot.help}", field=slot.name)

    def _check_prior(self, prior: Prior | None) -> None:
        slot = self.prior
        if prior is None:
            if slot and slot.required:
                raise InputError(f"{self.name} needs a prior. {slot.help}", field="prior")
        elif slot is None:
            raise InputError(f"{self.name} takes no prior.", field="prior")
        elif prior.form not in slot.forms:
            message = f"{self.name} cannot use this prior ({prior.describe()}). {slot.help}"
            raise InputError(message, field="prior")

    def _check_earlier(self, kinds: Sequence[str]) -> None:
        slot = self.earlier
        if slot and slot.required and not kinds:
            raise InputError(f"{self.name} needs an earlier result. {slot.help}", field="earlier")
        for kind in kinds:
            if slot is None or kind not in slot.kinds:
                message = f"{self.name} cannot build on a result of {kind}."
                message += f" It takes one of {' or '.join(slot.kinds)}." if slot else ""
                raise InputError(message, field="earlier")


@dataclass(frozen=True, kw_only=True)
class ShortKind(Kind[P]):
    """A kind that is computed in one step, and has a queue of its own."""

    compute: Callable[[Job[P]], Result]

    def stages(self, job: Job[P]) -> Computation[Result]:
        def start() -> Result:
            progress.report(activity="Computing")
            return self.compute(job)

        return Computation(start)


@dataclass(frozen=True, kw_only=True)
class LongKind(Kind[P]):
    """A kind that is cut into units, which checkpoint and spread over the workers."""

    plan: Callable[[Job[P]], Computation[Result]]
    """It refuses all that `check` does, before any long work."""

    def stages(self, job: Job[P]) -> Computation[Result]:
        return self.plan(job)
