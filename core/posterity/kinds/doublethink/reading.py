"""The check before a run: what preparation will do, what looks wrong, and what it will cost."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from posterity import progress
from posterity.cohorts.files import Files
from posterity.errors import InputError
from posterity.kind import Listing
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import (
    count_variables,
    degrees_of_freedom,
    fit_seconds,
)
from posterity.methods.doublethink.model.fits import weighting_of
from posterity.methods.doublethink.model.surrogate import (
    choose_centre,
    expand,
    profile_out_fixed,
    select_forwards,
)
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.posterior import budget, enumeration
from posterity.methods.doublethink.prepare import inspection, missing_codes
from posterity.methods.doublethink.prepare.design_info import (
    DesignInfo,
    Screened,
    candidates_in_words,
    steps_table,
)
from posterity.methods.doublethink.prepare.inspection import Concern
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.preparation import Preparer
from posterity.notation import count_of, some_of
from posterity.result import Result

PREVIEW_LISTINGS = (
    Listing(table="concerns", columns=Concern._fields),
    Listing(table="columns", columns=("column", "label", "action", "n_variables", "detail")),
)
PREVIEW_LABELS = {
    "n_columns": "columns",
    "actions": "what becomes of them",
    "cpu_seconds": "CPU seconds, roughly",
    "memory_gb": "memory in GB, roughly",
    "is_accepted": "would run",
}

_STARTING_SECONDS, _MOST_PILOT_SECONDS = 3.0, 0.5
_MANY = 12  # effects, as are assumed of a table too large for a pilot
_WEIGHING_SHARE, _CONFIRMING_SECONDS = 0.06, 3e-6  # for each effect: of sampling, and for a row
_SCREENING_PASSES = 6


def preview(files: Files, options: ModelOptions) -> Result:
    """Prepare a cohort and report on it. Only a fault that leaves nothing to report is raised."""
    began = time.process_time()
    preparer = Preparer(files, options)
    concerns = list(_add_columns(preparer))
    cost, screened = {}, Screened()
    try:
        prepared = preparer.finish()
    except InputError as error:
        concerns.append(Concern("", inspection.REFUSED, str(error)))
    else:
        cost = _cost(prepared.design, prepared.info, time.process_time() - began)
        screened = prepared.info.screened
        concerns += _duplicates(prepared.design, prepared.info)
    concerns.sort(key=lambda one: inspection.CONCERNS.index(one.concern))

    outcome, steps = preparer.outcome, preparer.account.steps
    n_rows, n_variables = len(outcome.values), sum(step.n_variables for step in steps)
    obstacles = [one.detail for one in concerns if one.concern == inspection.REFUSED]
    if preparer.leaks and preparer.are_leaks_refused:
        obstacles.append(f"Exclude or allow {some_of(list(preparer.leaks))}.")
    if preparer.evident_codes:
        obstacles.append(missing_codes.refusal(preparer.evident_codes))
    candidates = candidates_in_words(n_variables, screened.n_pairs, screened.n_flags)
    plan = f"{candidates} in {count_of(n_rows, 'row')}"
    return Result(
        headline=f"The run would be refused. {obstacles[0]}"
        if obstacles
        else f"The run would test {plan}, in about {_duration(cost['cpu_seconds'])} of CPU time.",
        summary={
            "outcome": outcome.name,
            "family": outcome.family.name,
            "case": outcome.case,
            "n": n_rows,
            "n_cases": int(outcome.values.sum()) if outcome.case else None,
            "n_left_out": len(preparer.cohort.people.left_out),
            "n_columns": len(preparer.cohort.columns),
            "actions": dict(Counter(step.action for step in steps).most_common()),
            "n_variables": n_variables,
            **cost,
            "is_accepted": not obstacles,
        },
        tables={
            "concerns": pd.DataFrame(concerns, columns=list(Concern._fields), dtype="str"),
            "columns": steps_table(steps, preparer.cohort.labels),
        },
        warnings=[*preparer.warnings, *_in_words(concerns)],
    )


def _add_columns(preparer: Preparer) -> Iterator[Concern]:
    if id_column := preparer.cohort.headers.id:
        yield Concern(id_column, inspection.ID, "the id of the rows, which is not tested")
    for done, (name, read) in enumerate(preparer.columns_to_add()):
        progress.report(done / len(preparer.cohort.columns))
        try:
            column = read()
            encoded = preparer.add(column)
        except InputError as error:
            yield Concern(name, inspection.REFUSED, str(error))
            continue
        if evidence := preparer.leaks.get(name):
            yield Concern(name, inspection.GIVES_AWAY, f"by its values ({evidence})")
        elif name not in preparer.roles.allowed:
            yield from inspection.inspect(column, encoded, preparer.detector)


def _duplicates(design: Design, info: DesignInfo) -> Iterator[Concern]:
    seen = set()
    for later, earlier, correlation in inspection.duplicate_variables(design):
        column = info.columns[later]
        if (
            column != info.columns[earlier]
            and column not in seen
            and info.shapes[later] != Shape.GAP
        ):
            seen.add(column)
            pair = f"{info.variables[later]} and {info.variables[earlier]}"
            yield Concern(column, inspection.DUPLICATE, f"{pair} have r = {correlation:.4f}")


def _cost(design: Design, info: DesignInfo, seconds_to_prepare: float) -> dict[str, float]:
    """Return what a typical run takes. One that will not converge stops by three times that."""
    n_rows, n_variables = design.n_rows, count_variables(design)
    products = n_rows * n_variables * (4e-9 + 5e-12 * n_variables)
    if enumeration.is_chosen(design, "auto"):
        fits = 2**n_variables * fit_seconds(design, n_variables / 2)
    else:
        size = _likely_size(design, info) if products < _MOST_PILOT_SECONDS else _MANY
        fits = budget.typical_seconds(design, size) * (1 + size * _WEIGHING_SHARE)
        fits += size * n_rows * _CONFIRMING_SECONDS
    seconds = _STARTING_SECONDS + seconds_to_prepare + products + fits
    n_bytes = 4.5e8 + 1.3 * (design.numbers.nbytes + design.bits.nbytes) + 64 * n_variables**2
    n_bytes += 3000 * n_rows  # for what a lead is adjusted for
    if info.screened.n_pairs:  # whose screening takes Gram matrices, and the working set columns
        seconds += _SCREENING_PASSES * products
    if info.screened.total_odds:
        n_bytes += design.numbers.nbytes
    return {"cpu_seconds": float(f"{seconds:.2g}"), "memory_gb": round(n_bytes / 1e9, 1)}


def _likely_size(design: Design, info: DesignInfo) -> int:
    """Return how many variables forward selection on the surrogate takes."""
    weighting = weighting_of(info.prior, design)
    try:
        centre = choose_centre(design, weighting)
        information = gram.information(design, centre["centre_weights"])
        surrogate = profile_out_fixed(design, expand(design, centre, information))
    except InputError:  # with which the run would end at once
        return 0
    largest = min(weighting.largest, degrees_of_freedom(design) // 2)
    model, _ = select_forwards(surrogate, -weighting.per_variable, centre["centre_model"], largest)
    return len(model)


def _in_words(concerns: Sequence[Concern]) -> Iterator[str]:
    openings = {
        inspection.GIVES_AWAY: "Giving away the outcome",
        inspection.SETTLES: "Settling the outcome in some rows, as a later event would",
        inspection.DUPLICATE: "Duplicating an earlier column, so that they will share the evidence",
    }
    for concern, opening in openings.items():
        if names := [one.column for one in concerns if one.concern == concern]:
            yield f"{opening}: {some_of(names)}."


def _duration(seconds: float) -> str:
    if seconds < 90:
        return count_of(round(seconds), "second")
    return count_of(round(seconds / 60), "minute")
