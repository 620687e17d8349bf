"""The exact posterior: every model is fitted, in units that each take a range of them."""

import math
from collections.abc import Sequence

import numpy as np

from posterity import progress
from posterity.arrays import Arrays, Floats
from posterity.errors import InputError
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import Design, Precision
from posterity.methods.doublethink.model import effects
from posterity.methods.doublethink.model.design import count_variables, fit_seconds
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.posterior.odds import Enumerated
from posterity.stages import Checkpoint

MOST_VARIABLES = 22

_PRECISION = Precision(1e-10)
_SAMPLER_FITS, _SAMPLER_SECONDS = 4096, 5.0  # the least that sampling costs, by either measure
_MOST_UNITS = 8
_BATCH_SECONDS = 0.2
_LARGEST_BATCH = 4096
_NO_WEIGHT = -1e300  # finite, so that differences of log weights are never NaN


def is_chosen(design: Design, method: str) -> bool:
    """Return whether to enumerate, or refuse to where there are too many models."""
    n_variables = count_variables(design)
    if n_variables > MOST_VARIABLES:
        if method == "exact":
            limit = f"The exact method takes at most {MOST_VARIABLES} variables"
            raise InputError(f"{limit}, and there are {n_variables:,}. Use mcmc.", field="method")
        return False
    is_cheaper = 2**n_variables <= max(_SAMPLER_FITS, _SAMPLER_SECONDS / _seconds_each(design))
    return is_cheaper if method == "auto" else method == "exact"


def first_states(design: Design) -> list[Arrays]:
    """Return the units. Their number depends on the table alone."""
    n_variables = count_variables(design)
    n_models = 2**n_variables
    n_units = min(math.ceil(n_models * _seconds_each(design)), _MOST_UNITS, n_models)
    edges = np.linspace(0, n_models, n_units + 1).astype(np.int64)
    nothing_yet = {
        "log_weights": np.empty(0),
        "log_scales": np.full(n_variables, _NO_WEIGHT),
        "moments": np.zeros((effects.N_MOMENTS, n_variables)),
    }
    return [{"numbers": edges[unit : unit + 2], **nothing_yet} for unit in range(n_units)]


def advance(fitter: Fitter, state: Arrays) -> Checkpoint:
    """Fit a unit's models. Each variable's moments are kept on a log scale of its own."""
    first, end = map(int, state["numbers"])
    batch = min(math.ceil(_BATCH_SECONDS / _seconds_each(fitter.design)), _LARGEST_BATCH)
    log_weights, sums = [state["log_weights"]], (state["log_scales"], state["moments"])
    done = first + len(state["log_weights"])
    while done < end:
        new_log_weights, new_sums = _fit_batch(fitter, done, min(batch, end - done))
        log_weights.append(new_log_weights)
        sums = _add([sums, new_sums])
        done += len(new_log_weights)
        progress.report((done - first) / (end - first))
        if progress.checkpoint_is_due():
            break
    so_far = {
        "log_weights": np.concatenate(log_weights),
        "log_scales": sums[0],
        "moments": sums[1],
    }
    return Checkpoint(state={**state, **so_far}, finished=done == end)


def merge(states: Sequence[Arrays]) -> tuple[Enumerated, Floats]:
    """Return the posterior, and the weighted sums of the effects' moments."""
    log_weights = np.concatenate([state["log_weights"] for state in states])
    _, moments = _add([(state["log_scales"], state["moments"]) for state in states])
    return Enumerated(log_weights=log_weights), moments


def _seconds_each(design: Design) -> float:
    return 2 * fit_seconds(design, count_variables(design) / 2)


def _fit_batch(fitter: Fitter, first: int, count: int) -> tuple[Floats, tuple[Floats, Floats]]:
    shape = count, count_variables(fitter.design)
    log_weights, estimates, variances = np.empty(count), np.zeros(shape), np.full(shape, np.nan)
    problem = fitter.design, fitter.expansion, fitter.weighting
    kernels.fit_numbered_models(*problem, first, _PRECISION, log_weights, estimates, variances)
    if_included = np.where(np.isnan(variances), -np.inf, log_weights[:, None])
    log_scales = if_included.max(axis=0, initial=_NO_WEIGHT)
    terms = effects.moments(estimates, variances, fitter.weighting.shrinkage)
    return log_weights, (log_scales, (terms * np.exp(if_included - log_scales)).sum(axis=1))


def _add(parts: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    top = np.max([log_scales for log_scales, _ in parts], axis=0)
    return top, np.sum([sums * np.exp(log_scales - top) for log_scales, sums in parts], axis=0)
