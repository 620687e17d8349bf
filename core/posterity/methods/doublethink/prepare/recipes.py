"""The terms that a column offers, and which of them each recipe puts in the model.

Both recipes make the same terms, since the confirmation test adjusts for all of them. The paper's
models only a column's line or levels, with the mean or 0 in its gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.cohorts.columns import Column
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.encoding import MOST_LEVELS, Encoded
from posterity.methods.doublethink.prepare.holders import Holders

MOST_MISSING_IN_PAPER = 0.15

_LONGEST_SCALE = 12
_FEWEST_FOR_A_CURVE, _FEWEST_FOR_TWO = 25, 10_000  # rows of each outcome
_FEWEST_ROWS = 5  # that a curve may rest on
_MOST_SKEW = 1.0
_TAIL = 0.005  # beyond which a curve runs straight on, so that an outlier cannot bend it
_RANK_KNOTS = np.linspace(0, 1, 33)
_MOST_ROUNDED = 0.01


@dataclass(frozen=True)
class Term:
    """One column of the design matrix, before it is standardized."""

    name: str
    shape: Shape
    values: Floats | Bools
    """In a gap, a number has its mean and an indicator is false."""
    is_modelled: bool = True
    is_value: bool = True
    """Whether its gaps, if any, are to be filled."""
    is_optional: bool = False
    """Whether it may go, to make room for the plain terms of a very wide table."""


def terms_of(
    column: Column, encoded: Encoded, holders: Holders, *, is_robust: bool, n_of_each: int
) -> list[Term]:
    """Return a column's terms. Few rows, or few of the rarer outcome, model no curves."""
    is_missing = column.is_missing
    if encoded.number is None:
        plain = [
            Term(name, Shape.LEVEL, values)
            for name, values in zip(encoded.names, encoded.indicators, strict=True)
        ]
        further = []
    else:
        plain = [Term(column.name, Shape.LINE, encoded.number)]
        further = list(_further_terms(column, encoded, holders, n_of_each))
    terms = [*plain, *further]
    if is_missing.any():
        if is_missing.mean() > _MOST_ROUNDED:  # fewer gaps are not worth 64 times the memory
            terms = [_as_chance(term, is_missing) if term.is_modelled else term for term in terms]
        if holders.is_common(is_missing):
            terms.append(Term(f"{column.name}:(missing)", Shape.GAP, is_missing, is_value=False))
    if is_robust:
        return terms
    unmodelled = [replace(term, is_modelled=False) for term in terms]
    if not is_missing.any():
        return [*plain, *unmodelled[len(plain) :]]
    return [*(replace(term, is_value=False) for term in plain), *unmodelled]


def only_to_adjust_for(terms: list[Term]) -> list[Term]:
    """Return the terms of a column that no model holds."""
    kept = (term for term in terms if term.is_value or term.shape == Shape.GAP)
    return [replace(term, is_modelled=False) for term in kept]


def _further_terms(
    column: Column, encoded: Encoded, holders: Holders, n_of_each: int
) -> Iterator[Term]:
    """Yield what a number offers beside its line: the levels of a short scale, or else curves."""
    assert encoded.number is not None
    name, values, is_known = column.name, encoded.number, ~column.is_missing
    known = values if is_known.all() else values[is_known]
    ordered = np.sort(known)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(distinct) <= 2:
        return
    has_room = n_of_each >= _FEWEST_FOR_A_CURVE
    is_scale = 3 < len(distinct) <= MOST_LEVELS and not (distinct % 1).any()
    is_short = is_scale and len(distinct) <= _LONGEST_SCALE
    for level in distinct if is_scale else ():
        if holders.merits_indicator(holds := (values == level) & is_known, column.is_missing):
            is_modelled = has_room and is_short
            yield Term(f"{name}:{level:.15g}", Shape.LEVEL, holds, is_modelled, is_optional=True)
    if encoded.codes:
        holds = np.isin(values, np.array(encoded.codes.values, float)) & is_known
        if holds.any() and not (is_short and holders.is_common(holds)):
            yield Term(f"{name}:(possible code)", Shape.LEVEL, holds)
    if not is_short:
        curves = _curves(known, ordered, n_of_each)
        for suffix, curve in zip(("", "2"), curves, strict=False):
            padded = curve if known is values else _with_zeros(curve, is_known)
            yield Term(f"{name}:curve{suffix}", Shape.CURVE, padded, has_room, is_optional=True)


def _with_zeros(known: Floats, is_known: Bools) -> Floats:
    values = np.zeros(len(is_known))
    values[is_known] = known
    return values


def _curves(known: Floats, ordered: Floats, n_of_each: int) -> list[Floats]:
    """Return a square, and where it alone would not do a rank, each less what comes before it.

    The square gives a U or a J. The rank gives an S, and in a skewed column a logarithm's shape.
    """
    mean, sd = ordered.mean(), ordered.std()
    line = (known - mean) / sd
    places = (np.append(_RANK_KNOTS, [_TAIL, 1 - _TAIL]) * (len(ordered) - 1)).round().astype(int)
    *knots, low, high = (ordered[places] - mean) / sd
    inner = line.clip(low, high)
    shapes = [inner * (2 * line - inner)]
    if n_of_each >= _FEWEST_FOR_TWO or abs(inner**2 @ inner / len(inner)) > _MOST_SKEW:
        distinct, ties = np.unique(knots, return_inverse=True)
        ranks = np.bincount(ties, _RANK_KNOTS) / np.bincount(ties)
        shapes.append(np.interp(line, distinct, ranks))

    earlier = [line]
    for shape in shapes:
        shape -= shape.mean()
        whole = shape @ shape
        for direction in earlier:
            shape -= direction * (direction @ shape / len(line))
        squares = shape * shape
        if (left := squares.sum()) > 1e-6 * whole and left**2 >= _FEWEST_ROWS * (squares @ squares):
            earlier.append(shape / np.sqrt(left / len(line)))
    return earlier[1:]


def _as_chance(term: Term, is_missing: Bools) -> Term:
    """Return an indicator as a number, whose gaps can hold a probability."""
    if term.values.dtype != bool:
        return term
    return replace(term, values=np.where(is_missing, term.values[~is_missing].mean(), term.values))
