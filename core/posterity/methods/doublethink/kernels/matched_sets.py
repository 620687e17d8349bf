"""The exact conditional likelihood of matched sets that may each hold several cases.

Take a set's rows as independent, with an intercept that expects the cases that it has. The
likelihood is the chance of those very cases, over the chance of so many. The second is a Fourier
sum, of which about ten terms count however large the set. A recursion would cost rows times cases.
"""

import cmath
import math

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper
from posterity.methods.doublethink.kernels.records import Design

_NEGLIGIBLE = 1e-15
_BALANCED = 0.1  # cases. The answer is exact at any intercept, and only its rounding depends on it
_MOST_STEPS = 200


@helper
def conditional_likelihood(
    design: Design, chances: Floats, expected: Floats, weight: Floats, column: Floats
) -> float:
    """Return the log-likelihood, and write each row's chance of being a case, and its weight.

    `chances` comes holding the linear predictor, and leaves as the rows' chances if independent.
    """
    log_likelihood, first = 0.0, 0
    expected.fill(0.0)
    weight.fill(0.0)
    column.fill(0.0)
    while first < design.n_rows:
        rows, n_cases = _set_from(design, first)
        first += len(rows)
        if not 0 < n_cases < len(rows):
            for row in rows:
                expected[row] = design.outcome[row]
            continue
        intercept = _balance(chances, rows, n_cases)
        for row in rows:
            log_odds = chances[row] + intercept
            chances[row] = 1 / (1 + math.exp(-log_odds))
            log_likelihood += design.outcome[row] * log_odds - max(log_odds, 0.0)
            log_likelihood -= math.log1p(math.exp(-abs(log_odds)))
        log_likelihood -= math.log(_condition(chances, rows, n_cases, column, expected, weight))
        _weigh(expected, rows, n_cases, weight)
    return log_likelihood


@helper
def conditional_curvature(
    design: Design, chances: Floats, column: Floats, expected: Floats, curved: Floats
) -> None:
    """Write how each row's chance of being a case changes along a column."""
    first = 0
    expected.fill(0.0)
    curved.fill(0.0)
    while first < design.n_rows:
        rows, n_cases = _set_from(design, first)
        first += len(rows)
        if 0 < n_cases < len(rows):
            _condition(chances, rows, n_cases, column, expected, curved)


@helper
def _set_from(design: Design, first: int) -> tuple[Ints, int]:
    """Return the rows of the set that begins at some place among the members, and its cases."""
    members, end, n_cases = design.risk_sets.members, first, 0
    while end < len(members) and design.strata[members[end]] == design.strata[members[first]]:
        n_cases += int(design.outcome[members[end]])
        end += 1
    return members[first:end], n_cases


@helper
def _balance(predictor: Floats, rows: Ints, n_cases: int) -> float:
    """Return an intercept that expects a set's cases, by Newton's method within a bracket."""
    low, high, intercept = math.inf, -math.inf, math.log(n_cases / (len(rows) - n_cases))
    for row in rows:
        low, high = min(low, intercept - predictor[row]), max(high, intercept - predictor[row])
    intercept = (low + high) / 2
    for _ in range(_MOST_STEPS):
        excess, slope = -float(n_cases), 0.0
        for row in rows:
            chance = 1 / (1 + math.exp(-predictor[row] - intercept))
            excess, slope = excess + chance, slope + chance * (1 - chance)
        if abs(excess) < _BALANCED:
            break
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept -= excess / slope
        if not low < intercept < high:
            intercept = (low + high) / 2
    return intercept


@helper
def _condition(
    chances: Floats, rows: Ints, n_cases: int, column: Floats, expected: Floats, curved: Floats
) -> float:
    """Return the chance of so many cases. Given that, add to each row's chance of being one, and
    to its covariance with the cases' total of a column.
    """
    variance = 0.0
    for row in rows:
        variance += chances[row] * (1 - chances[row])
    # The sum takes counts that differ by its period for one. By Bernstein's bound, none so far off
    # has a chance. An odd period avoids the half turn, at which a factor could be 0.
    far = int(10 + math.sqrt(100 + 60 * variance))
    period = (min(max(n_cases, len(rows) - n_cases), far) + 1) | 1
    whole = 0.0
    for node in range(period // 2 + 1):
        angle = 2 * math.pi * node / period
        turn, cases_total = cmath.rect(1.0, angle), 0j
        term = cmath.rect(2.0 if node else 1.0, -angle * n_cases)  # with its conjugate
        for row in rows:
            factor = 1 + chances[row] * (turn - 1)
            term *= factor
            cases_total += _over(chances[row] * turn, factor) * column[row]
        if abs(term) < _NEGLIGIBLE:
            break
        whole += term.real
        for row in rows:
            share = _over(chances[row] * turn, 1 + chances[row] * (turn - 1))
            expected[row] += (term * share).real
            curved[row] += (term * share * (cases_total + (1 - share) * column[row])).real
    mean_total = 0.0
    for row in rows:
        expected[row] /= whole
        mean_total += expected[row] * column[row]
    for row in rows:
        curved[row] = curved[row] / whole - expected[row] * mean_total
    return whole / period


@helper
def _over(top: complex, bottom: complex) -> complex:
    """Divide, without the care for overflow that makes the operator slow."""
    return top * bottom.conjugate() * (1 / (bottom.real**2 + bottom.imag**2))


@helper
def _weigh(expected: Floats, rows: Ints, n_cases: int, weight: Floats) -> None:
    """Write the weights under which a column's variance in a set is its information, nearly.

    That is Hájek's approximation, which a set with one case does not need.
    """
    sums = squares = 0.0
    for row in rows:
        weight[row] = max(expected[row] * (1 if n_cases == 1 else 1 - expected[row]), 0.0)
        sums, squares = sums + weight[row], squares + weight[row] ** 2
    # In a set that is separated, the sum may be too small to square.
    for row in rows[: len(rows) if n_cases > 1 and sums**2 else 0]:
        weight[row] /= max(1 - squares / sums**2, 0.5)
