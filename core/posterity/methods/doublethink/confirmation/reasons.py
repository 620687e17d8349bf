"""Why a lead failed, in a researcher's words: each part of the test is tried by itself."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from posterity.methods.doublethink.confirmation.adjustment import Adjustment
from posterity.methods.doublethink.confirmation.evidence import Evidence
from posterity.methods.doublethink.confirmation.trial import Trial
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.notation import some_of

_EXPLAINED = 0.01  # a P-value
_AS_TELLING = 1e-3  # of the largest P-value, for a simpler reason to be preferred


def explain(
    trial: Trial, info: DesignInfo, failed: Adjustment, level: float
) -> tuple[str, list[int]]:
    """Return why a test failed, and the columns that it is down to."""
    plain = trial.weigh(trial.plain)
    if trial.p_value(plain) > level:
        return _without_neighbours(trial, info, plain, level), []
    tried = [
        (trial.p_value_of(part, level), words, columns)
        for words, columns, part in _parts(trial, info.owners, failed)
    ]
    enough = (one for one in tried if one[0] > max(level, _AS_TELLING * max(tried)[0]))
    p_value, words, columns = next(enough, max(tried))
    return f"{'explained by' if p_value > _EXPLAINED else 'too weak beside'} {words}", columns


def _parts(
    trial: Trial, names: list[str], failed: Adjustment
) -> Iterator[tuple[str, list[int], Adjustment]]:
    """Yield each thing that was adjusted for, the simplest first."""
    plain, terms, biases = (
        replace(trial.plain, bends=failed.bends),
        trial.terms,
        dict(failed.gap_biases),
    )
    in_model = set(terms.owners[list(plain.model)].tolist())
    for column in dict.fromkeys((*failed.shapes, *biases)):
        own = terms.values_of(column)
        shapes, name = terms.shapes[own], names[column]
        gaps = ((column, biases[column]),) if column in biases else ()
        if column not in in_model:
            yield name, [column], replace(plain, shapes=(column,), gap_biases=gaps)
            continue
        if gaps:
            filled = replace(plain, neighbours=tuple(own[shapes == shapes[0]].tolist()))
            yield f"the gaps in {name}", [column], replace(filled, gap_biases=gaps)
        what = "the curve of " if Shape.CURVE in shapes else "the levels of "
        yield what + name if own[1:].size else name, [column], replace(plain, shapes=(column,))

    by_columns = defaultdict(list)
    for pair in failed.products:
        by_columns[tuple(terms.owners[list(pair)].tolist())].append(pair)
    for columns, pairs in by_columns.items():
        factors = tuple({term for pair in pairs for term in pair})
        words = " and ".join(names[column] for column in columns) + " together"
        yield words, list(columns), replace(plain, neighbours=factors, products=tuple(pairs))
    if len(failed.shapes) > 1:
        words = some_of([names[column] for column in failed.shapes]) + " together"
        yield words, list(failed.shapes), failed


def _without_neighbours(trial: Trial, info: DesignInfo, evidence: Evidence, level: float) -> str:
    plain, terms = trial.plain, trial.terms
    if trial.p_value(Evidence(evidence.likelihood, math.inf)) <= level:
        if info.cluster:
            return f"not sure enough, given the clusters of {info.cluster}"
        return "rests on a few rows, or on rows whose outcomes vary more"
    if plain.complete and trial.passes(replace(plain, complete=()), level):
        return "does not hold in the rows where it is known"
    gaps = trial.model[terms.shapes[trial.model] == Shape.GAP]
    if len(gaps) and trial.passes(replace(plain, model=(*plain.model, *gaps)), level):
        columns = [info.owners[column] for column in terms.owners[gaps]]
        return f"holds only when adjusted for the gaps in {some_of(columns)}"
    if family_of(trial.whole).can_be_overdispersed and not info.is_robust:
        return "the outcome varies more than the model allows"
    return "not sure enough, given how few the rows or events are"
