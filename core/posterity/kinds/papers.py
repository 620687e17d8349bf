"""The kind `papers`: the numbers in the methods' sources, beside Posterity's."""

from collections.abc import Mapping
from typing import Any

from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, ShortKind
from posterity.methods.swfdr import Reports
from posterity.notation import count_of
from posterity.options import Parameters
from posterity.papers import PAPERS, SHOWN, TITLES, PaperName, exhibits
from posterity.papers.jagerleek2014 import WHERE, read_journals
from posterity.result import Result


class PapersParameters(Parameters):
    paper: PaperName | None = None
    """One source to compare with. By default, all of them."""


def _journals(job: Job[PapersParameters]) -> Reports | None:
    if "data" not in job.files:
        return None
    if job.parameters.paper not in (None, "jagerleek2014"):
        raise InputError("Only jagerleek2014 uses a file.", field="paper")
    return read_journals(job.files["data"])


def _compute(job: Job[PapersParameters]) -> Result:
    chosen, journals = job.parameters.paper, _journals(job)
    tables = [
        table for paper in ([chosen] if chosen else PAPERS) for table in exhibits(paper, journals)
    ]
    verdicts = [row.agrees for table in tables for row in table.rows if row.printed]
    agree, differ, lacking = map(verdicts.count, (True, False, None))
    headline = f"Posterity reproduces {agree} of {count_of(agree + differ, 'printed result')}"
    headline += f", and the notes explain the other {differ}." if differ else "."
    return Result(
        headline=headline if agree + differ else "Nothing could be recomputed without the data.",
        summary={"n_agree": agree, "n_differ": differ, "n_need_data": lacking},
        tables={table.name: table.frame() for table in tables},
    )


def _method(options: PapersParameters, summary: Mapping[str, Any]) -> str:
    return "The results printed in the methods' sources were recomputed from their stated inputs."


KIND = ShortKind(
    name="papers",
    question="Does Posterity reproduce the numbers in the papers that its methods come from?",
    is_offered=False,
    parameters=PapersParameters,
    method=_method,
    files=(FileSlot(help=f"Jager and Leek's P-values ({WHERE}), for their row.", required=False),),
    check=_journals,
    compute=_compute,
    listings=tuple(Listing(table=name, columns=SHOWN) for name in TITLES),
    columns={
        "n_agree": "results that agree",
        "n_differ": "results that differ",
        "n_need_data": "results that need data",
        **TITLES,
    },
)
