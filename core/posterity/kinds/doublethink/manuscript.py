"""A Doublethink result as a journal's tables."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from posterity.columns import format_cell
from posterity.kinds.doublethink.outline import Entry, Row, outline
from posterity.manuscript import JournalTable, Line, Manuscript
from posterity.methods.doublethink.effects.small_numbers import WITHHELD
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.prepare.design_info import candidates_in_words
from posterity.methods.doublethink.report import proportional_hazards
from posterity.methods.doublethink.report.evidence import COLUMNS
from posterity.notation import format_percent, format_value
from posterity.result import Result, as_arrow, as_rows

_WITHHELD = "–"
_MOST_GAPS = 40


def manuscript(result: Result) -> Manuscript | None:
    if "effects" not in result.tables:
        return None
    effect, outcome = measure_of(result.summary), result.summary["outcome"]
    return Manuscript(
        tables=[_effects_table(result), _flow_table(result), *_gaps_table(result)],
        figures={
            "effects": f"Adjusted {effect}s for {outcome}, with 95% confidence intervals.",
            "curves": f"Adjusted {effect}s for {outcome} along each curved effect, with pointwise "
            "95% confidence bands. A dot marks the reference.",
        },
    )


def measure_of(summary: Mapping[str, Any]) -> str:
    return FAMILIES[summary["family"]].effect.lower()


def counts_heading(summary: Mapping[str, Any]) -> str:
    family = FAMILIES[summary["family"]]
    if family.is_least_squares:
        return "Total"
    return f"{'Cases' if family.has_cases and not family.has_times else 'Events'} / total"


def counts_of(effect: Row, summary: Mapping[str, Any]) -> str:
    if effect.get("total") is None:
        return _WITHHELD if WITHHELD in (effect.get("note") or "") else ""
    if FAMILIES[summary["family"]].is_least_squares:
        return f"{effect['total']:,}"
    return f"{format_value(effect['cases'])} / {effect['total']:,}"


def _effects_table(result: Result) -> JournalTable:
    summary, entries, measure = result.summary, outline(result), measure_of(result.summary)
    notes = list(dict.fromkeys(entry.note for entry in entries if entry.note))
    marks = {note: _letters(place) for place, note in enumerate(notes)}
    has_time = bool(result.tables["effects"]["person_time"].notna().any())

    def cells(entry: Entry) -> Iterator[str]:
        effect, evidence = entry.effect or {}, entry.discovery
        yield counts_of(effect, summary)
        if has_time:
            yield "" if (time := effect.get("person_time")) is None else format_value(float(time))
        for name in ("crude", "adjusted"):
            yield effect[name] or _WITHHELD if effect else ""
        if evidence:
            yield from (
                format_cell(COLUMNS, name, evidence[name]) for name in ("pip", "p_adjusted")
            )

    unit = f" ({summary['time_unit']})" if summary.get("time_unit") else ""
    provisional = "" if summary["converged"] else " Provisional: the search had not converged."
    return JournalTable(
        source="effects",
        title=f"{measure.capitalize()}s for {summary['outcome']}, crude and adjusted.{provisional}",
        headings=[
            "Variable",
            counts_heading(summary),
            *([f"Person-time{unit}"] if has_time else []),
            *(f"{sort} {measure} (95% CI)" for sort in ("Crude", "Adjusted")),
            "Posterior probability",
            "Adjusted P",
        ],
        lines=[
            Line(
                one.name, list(cells(one)), one.depth, one.is_heading, marks.get(one.note or "", "")
            )
            for one in entries
        ]
        or [Line("Nothing was discovered or forced.")],
        notes=[
            *_general_notes(result, entries),
            *(f"({mark}) {note[0].upper()}{note[1:]}." for note, mark in marks.items()),
        ],
    )


def _general_notes(result: Result, entries: list[Entry]) -> Iterator[str]:
    summary = result.summary
    family = FAMILIES[summary["family"]]
    yield (
        f"CI, confidence interval. Adjusted estimates are from {family.regression} regression on "
        "the variables shown, on any others in the best model, and on a score of the remaining "
        "columns that predict the variable."
    )
    if others := summary.get("also_adjusted_for"):
        yield f"Those that are not shown were: {others}."
    yield "Totals are of the rows where a variable is known, unless its gaps are very few."
    if any(entry.discovery for entry in entries):
        screened = (summary.get(name) or 0 for name in ("n_pairs", "n_rare_flags"))
        candidates = candidates_in_words(summary["n_variables"], *screened)
        yield (
            "The posterior probability is that of a direct effect, of at least one variable where "
            f"several are named. P is adjusted for the search among {candidates}. "
            "The intervals are not, so a discovery near the threshold may be overstated."
        )
    if (hazards := result.tables.get("proportional_hazards")) is not None:
        yield from proportional_hazards.cautions(hazards)


def _flow_table(result: Result) -> JournalTable:
    lines = []
    for unit, steps in groupby(as_rows(as_arrow(result.tables["flow"])), lambda step: step["unit"]):
        lines.append(Line(unit.capitalize(), is_heading=True))
        lines += [
            Line(step["step"][0].upper() + step["step"][1:], [f"{step['count']:,}"], 1)
            for step in steps
        ]
    title = "The flow of rows and columns through the analysis."
    return JournalTable(source="flow", title=title, headings=["", "Number"], lines=lines)


def _gaps_table(result: Result) -> Iterator[JournalTable]:
    changes, n_rows = result.tables["changes"], result.summary["n"]
    filled = changes[changes["change"] == "filled"]
    if filled.empty:
        return
    is_shown = filled["column"].isin(result.tables["effects"]["column"])
    ranked = filled.assign(is_shown=is_shown).sort_values(["is_shown", "n_rows"], ascending=False)
    n_more = len(ranked) - _MOST_GAPS
    yield JournalTable(
        source="changes",
        title="Missing values, and how they were filled.",
        headings=["Variable", "Missing", "Filled"],
        lines=[
            Line(column, [f"{count:,} ({format_percent(count / n_rows)})", how])
            for column, count, how in ranked[["column", "n_rows", "reason"]].to_numpy()[:_MOST_GAPS]
        ],
        notes=[f"{n_more:,} more columns had gaps."] if n_more > 0 else [],
    )


def _letters(place: int) -> str:
    return chr(ord("a") + place % 26) * (1 + place // 26)
