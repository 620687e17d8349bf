"""The records that the compiled kernels read, and how they travel between steps as arrays.

A *column* is any column of the design matrix: first the fixed ones (the intercept and the forced
covariates), then the candidates. A *variable* is a candidate, counted from 0. A *model* is a
sorted array of variables, and a stack of models is a matrix whose rows are padded with `NOTHING`.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from posterity.arrays import Arrays, Bools, Floats, Ints, read_only

Model: TypeAlias = NDArray[np.int16]
Words: TypeAlias = NDArray[np.uint64]

LEAST_SQUARES = 0
"""The code of a family that has no kernel, since its expansion is exact."""
NOTHING = -1
WORD = 64
LANES = 32
"""The numbers that a kernel works on at once."""
FEW = 8
"""The same, where there is one for each variable of a model."""
BLOCK = 256
"""Rows are padded to a multiple of this, and read this many at a time."""
COLLINEAR = 1e-9
"""A column is collinear with others that leave less than this share of its sum of squares."""
PERFECT_FIT = 1e-12
"""A least-squares fit leaves at least this share of the sum of squares: less is rounding error."""


class RiskSets(NamedTuple):
    """Who is compared with whom, in a family whose likelihood has no intercept.

    The *times* are those of each stratum's events, in order, after one with none that marks its
    start. A time has two *slots*: for the rows that outlast it, and for those whose event it is.
    """

    exits: NDArray[np.uint32]
    """For each row, its slot at the last time at which it is at risk."""
    entries: NDArray[np.uint32]
    """The first slot of the last time before it is at risk. Empty if no row enters late."""
    n_events: Ints
    """At each time."""
    members: Ints
    """In place of all those, if a matched set has several cases: the rows, set by set."""


_NO_SLOTS, _NO_INTS = read_only(np.empty(0, np.uint32)), read_only(np.empty(0, np.int64))
NO_RISK_SETS = RiskSets(_NO_SLOTS, _NO_SLOTS, _NO_INTS, _NO_INTS)


class Design(NamedTuple):
    """The design matrix and the outcome. An indicator takes one bit for each row."""

    numbers: Floats
    """One row for each numeric column, standardized."""
    bits: Words
    """One row for each indicator."""
    slots: Ints
    """For each column, its row of `numbers`, or the bitwise complement of its row of `bits`."""
    outcome: Floats
    n_rows: int
    n_fixed: int
    family: int
    """Its code."""
    dispersion: float = 1.0
    """How many times the family's variance the outcome has. It divides the log-likelihood."""
    offsets: Floats = read_only(np.empty(0))
    """The logarithm of each row's person-time, padded. Empty if there is none, as are the rest."""
    strata: Ints = _NO_INTS
    """Each row's stratum or matched set, counted from 0, in a family that has no intercept."""
    times: Floats = read_only(np.empty((2, 0)))
    """When each row enters, which may be minus infinity, and when it exits."""
    risk_sets: RiskSets = NO_RISK_SETS


class Expansion(NamedTuple):
    """The log-likelihood of all columns to second order: `target·b − b·information·b / 2`."""

    information: Floats
    target: Floats
    null_coefficients: Floats
    """Of the model with no variables."""
    null_log_likelihood: float
    outcome_squares: float
    """The outcome's sum of squares, with which the expansion gives least-squares fits exactly."""


class Weighting(NamedTuple):
    """How a model's log weight follows from its variables and its log-likelihood."""

    per_variable: Floats
    """What each variable adds by being in a model: its log prior odds, less Occam's penalty."""
    shrinkage: float
    largest: int
    """Larger models weigh nothing."""


class Precision(NamedTuple):
    """How far a fit goes."""

    tolerance: float
    """Newton's decrement ends below this."""
    has_variances: bool = True
    """Exact ones need the exact information, which costs as much as all the rest."""


class Surrogate(NamedTuple):
    """The expansion with the fixed columns profiled out, so that it speaks of variables alone."""

    gram: Floats
    squares: Floats
    """Its diagonal, which within it is spread over too many pages to read quickly."""
    score: Floats
    floors: Floats
    """For each variable, the sum of squares at which it counts as collinear with a model."""
    residual_squares: float
    """What the null model leaves in least squares. 0 for the other families."""
    n_rows: int


class Tuning(NamedTuple):
    """How the chains move. It affects their speed, and never what they converge to."""

    corrections: Floats
    """What each variable adds to the surrogate's log weight, to bring it nearer the exact one."""
    deck: Model
    """Pairs of variables, of which each move draws one."""
    stride: int
    """The moves between two recorded models of a walk."""
    exact_moves: float
    """The mean number of moves in a draw that use no surrogate."""
    has_shadow: bool
    """Whether a chain on the surrogate alone runs beside the exact one, as a control variate."""


class Hats(NamedTuple):
    """Some splines' bases, each with a hat function at every knot. A matrix has a row for each."""

    places: NDArray[np.uint32]
    """The knot below each value, counted among those of all the splines."""
    onward: Floats
    """The height there of the next knot's hat. That of its own is one less this."""
    n_hats: int


class Draws(NamedTuple):
    """All the chains of a run, from which they can be carried on. None of it describes a row."""

    seeds: Ints
    shadows: Model
    moments: Floats
    models: Model
    """By chain and draw, as are the next two."""
    log_weights: Floats
    chances: Floats
    tally_chains: Ints
    """One entry for each chain and model that it met, as in the next three."""
    tally_models: Model
    tally_visits: Floats
    tally_controls: Floats


class LargeOdds(NamedTuple):
    """The log odds of sets that the chains left too seldom to count, found by other means."""

    sets: Model
    log_odds: Floats
    errors: Floats


class _NamedTuple(Protocol):
    def _asdict(self) -> dict[str, Any]: ...


Record = TypeVar("Record", bound=_NamedTuple)


def pack(name: str, record: Record) -> Arrays:
    """Return a record as arrays, to be kept under a name."""
    arrays: dict[str, NDArray[Any]] = {}
    for field, value in record._asdict().items():
        key = f"{name}_{field}"
        arrays |= pack(key, value) if isinstance(value, RiskSets) else {key: np.asarray(value)}
    return arrays


def unpack(record_type: type[Record], name: str, arrays: Arrays) -> Record:
    """Undo `pack`. Every array comes back read-only, so that each kernel is compiled once."""

    def value(key: str) -> Any:
        if key.endswith("_risk_sets"):
            return unpack(RiskSets, key, arrays)
        return read_only(arrays[key]) if arrays[key].ndim else arrays[key].item()

    return record_type(*(value(f"{name}_{field}") for field in cast(Any, record_type)._fields))


def frozen(record: Record) -> Record:
    """Return a record as a later step would see it."""
    return unpack(type(record), "", pack("", record))


def aligned_zeros(n_rows: int, n_columns: int) -> Floats:
    """Return a matrix that starts on a cache line: a vector across two loads half as fast."""
    room = np.zeros(n_rows * n_columns + 8)
    return room[-room.ctypes.data % 64 // 8 :][: n_rows * n_columns].reshape(n_rows, n_columns)


def stack_models(*stacks: Model) -> Model:
    """Return models, or stacks of them, as one stack that is no wider than it must be."""
    matrices = [np.atleast_2d(stack) for stack in stacks]
    width = max((matrix.shape[1] for matrix in matrices), default=0)
    joined = np.full((sum(map(len, matrices)), max(width, 1)), NOTHING, np.int16)
    first = 0
    for matrix in matrices:
        joined[first : first + len(matrix), : matrix.shape[1]] = matrix
        first += len(matrix)
    return joined[:, : max(np.count_nonzero((joined != NOTHING).any(axis=0)), 1)].copy()


def stack_sets(sets: Iterable[Sequence[int]]) -> Model:
    """Return sets of variables as a stack."""
    return stack_models(*(np.array(members, np.int16) for members in sets))


def unstack_sets(stack: Model) -> list[list[int]]:
    """Undo `stack_sets`."""
    return [unpadded(row).tolist() for row in stack]


def unpadded(row: Model) -> Model:
    """Return the model in one row of a stack."""
    return np.asarray(row[row != NOTHING])


def model_keys(stack: Model) -> list[bytes]:
    """Return the bytes of each model in a stack, without the padding."""
    lengths = (stack.itemsize * (stack != NOTHING).sum(axis=1)).tolist()
    whole, step = stack.tobytes(), stack.shape[1] * stack.itemsize
    return [whole[row * step : row * step + length] for row, length in enumerate(lengths)]


def holdings(stack: Model, variables: Ints) -> Bools:
    """Return whether each model holds each of some variables."""
    # Padding, like a variable that is not asked about, lands in a spare last column.
    places = np.full(max(stack.max(initial=0), variables.max(initial=0)) + 2, len(variables))
    places[variables] = np.arange(len(variables))
    holds = np.zeros((len(stack), len(variables) + 1), bool)
    np.put_along_axis(holds, places[stack], True, axis=1)
    return holds[:, :-1]


def frequencies(stack: Model, n_variables: int) -> Floats:
    """Return the share of a stack's models that hold each variable."""
    return np.bincount(stack[stack != NOTHING], minlength=n_variables) / len(stack)
