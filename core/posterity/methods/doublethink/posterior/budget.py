"""What sampling costs, and how much of it a run may do.

Work is counted in nominal seconds, from the moves and passes that were made. No clock is read, so
a seed gives the same numbers on any machine, however busy.
"""

import math

from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import count_variables, fit_seconds
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.options import Options

MOST_DRAWS = 200_000

_TYPICAL_SIZE, _TYPICAL_DRAWS, _TYPICAL_WALK = 15, 4000, 8192
_FEWEST_ROWS_EACH = 2  # for each variable: with fewer, an inexact surrogate is a poor one
_FOR_CHAINS, _FOR_LARGE_ODDS = 2.25, 0.75  # times what is typical
_MOST_SHARES = 12  # into which the budget for large odds is split: more sets add to it


def seconds_of_passes(design: Design, size: float, n_passes: float) -> float:
    return n_passes * fit_seconds(design, size) / 2


def seconds_of_walking(size: float, n_moves: float) -> float:
    return 1e-4 + n_moves * (4e-8 + 2.5e-10 * size**2)


def seconds_of_exact_moves(design: Design, size: float, n_moves: float, n_passes: float) -> float:
    screening = n_moves * (1e-7 + 1e-9 * size**2 + 1e-10 * size**3)
    return 3e-5 + screening + seconds_of_passes(design, size, n_passes)


def seconds_of_draw(design: Design, size: float, n_moves: float, n_passes: float = 2) -> float:
    """Return the cost of one walk, the fit at its end, and the tallies."""
    return 3e-4 + seconds_of_walking(size, n_moves) + seconds_of_passes(design, size, n_passes)


def typical_seconds(design: Design, size: float) -> float:
    """Return what the sampler usually takes in all, where likely models have so many variables."""
    size = max(size, min(_TYPICAL_SIZE, count_variables(design) / 2))
    is_wide = design.n_rows < _FEWEST_ROWS_EACH * count_variables(design)
    n_draws = _TYPICAL_DRAWS * (2 if is_wide and not family_of(design).is_least_squares else 1)
    return n_draws * seconds_of_draw(design, size, _TYPICAL_WALK)


def for_chains(design: Design, size: float, options: Options) -> float:
    """Return the work after which the chains stop, converged or not."""
    return _FOR_CHAINS * typical_seconds(design, size) * _patience(options)


def for_one_total(design: Design, size: float, options: Options, n_totals: int) -> float:
    """Return the work after which large odds are left as a bound."""
    share = _FOR_LARGE_ODDS / min(n_totals, _MOST_SHARES)
    return share * typical_seconds(design, size) * _patience(options)


def _patience(options: Options) -> float:
    """Whoever names a number of draws has no other limit, and a finer target earns more work."""
    if options.max_draws is not None:
        return math.inf
    ratio = float(Options.model_fields["target_se"].default) / options.target_se
    return max(ratio * ratio, 1.0)
