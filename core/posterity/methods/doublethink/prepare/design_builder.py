"""Building the design matrix from the columns' terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    COLLINEAR,
    WORD,
    Design,
    Words,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.model.design import column_values, pack_rows, slots_of
from posterity.methods.doublethink.model.strata import within
from posterity.methods.doublethink.model.terms import NO_OWNER, Shape, Terms
from posterity.methods.doublethink.prepare.clusters import are_alike
from posterity.methods.doublethink.prepare.filling import Filling, fill_gaps
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.methods.doublethink.prepare.recipes import Term

_MOST_COPIES = 20  # more rows alike are a floor or a ceiling, and no one person
_LEAST_COPIED = 0.02
_DEPENDENCE = 2  # by which real measurements coincide more often than independent ones
_BLOCK_BYTES = 2**25
_NO_VALUES = np.empty(0)


@dataclass(frozen=True)
class Placed:
    """A term of the design, without its values."""

    term: Term
    owner: int
    is_fixed: bool
    unit: float
    """What turns its coefficient into the table's own units."""


@dataclass
class Built:
    whole: Design
    terms: Terms
    placed: list[Placed]
    """For each column of the whole design."""
    fillings: dict[int, Filling]
    implied: list[Placed] = field(default_factory=list)
    """The forced terms that earlier ones imply, and any that the strata do."""

    @property
    def variables(self) -> list[Placed]:
        return self.placed[self.whole.n_fixed : self.terms.n_modelled]


class DesignBuilder:
    """Collects the terms of one column after another, in as little memory as they need."""

    def __init__(self, outcome: Outcome, *, intercept: bool) -> None:
        self.owners: list[str] = []
        self.placed: list[Placed] = []
        self.n_required = 0
        """The terms so far that the model must hold."""
        self._family, self._n_rows = outcome.family, len(outcome.values)
        self._centres = intercept  # without an intercept, a shift would change the model
        self._values: list[Floats | Words] = []
        self._room = _vectors(self._n_rows)
        self._gaps: dict[int, Words] = {}
        self._fingerprints, self._n_patterns = np.zeros(self._n_rows), 1.0
        self._response, self._outcome, self.outcome_unit = outcome.response, outcome.departures, 1.0
        if self._family.is_least_squares:
            self._outcome, self.outcome_unit = self._standardized(outcome.values)
            padded = np.pad(self._outcome, (0, -self._n_rows % BLOCK))
            self._response = self._response._replace(outcome=padded)
        if intercept and self._family.has_intercept:
            constant = Term("", Shape.LINE, _NO_VALUES, is_value=False)
            self.placed.append(Placed(constant, NO_OWNER, is_fixed=True, unit=1.0))
            self._values.append(np.ones(self._n_rows))

    def add(self, name: str, terms: Iterable[Term], is_missing: Bools, *, is_fixed: bool) -> None:
        """Add a column's terms."""
        owner = len(self.owners)
        self.owners.append(name)
        if is_missing.any():
            self._gaps[owner] = pack_rows(is_missing)
        for term in terms:
            values: Floats | Words
            if term.values.dtype == bool:
                values, unit = pack_rows(term.values.astype(bool, copy=False)), 1.0
            else:
                values, unit = self._standardized(term.values.astype(float, copy=False))
                if term.shape == Shape.LINE and term.is_value:
                    self._take_fingerprints(values)
            self.n_required += term.is_modelled and not term.is_optional
            bare = replace(term, values=_NO_VALUES)
            is_in_all = is_fixed and term.is_modelled
            self.placed.append(Placed(bare, owner, is_in_all, self.outcome_unit / unit))
            self._values.append(values)

    @property
    def n_variables(self) -> int:
        """The terms so far that would be tested."""
        return sum(one.term.is_modelled and not one.is_fixed for one in self.placed)

    def drop_optional_terms(self, *, even_if_modelled: bool) -> bool:
        """Make room in a very wide table. Return whether any term could go."""
        n_before = len(self.placed)

        def stays(one: Placed) -> bool:
            is_spared = one.term.is_modelled and not even_if_modelled
            return one.is_fixed or is_spared or not one.term.is_optional

        self._keep([at for at, one in enumerate(self.placed) if stays(one)])
        return len(self.placed) < n_before

    def copied_rows(self) -> Ints | None:
        """Return clusters of rows that agree, in measurements and outcome, as strangers do not."""
        clusters = self._copies()
        if clusters is None and (self._family.has_times or not self._family.has_cases):
            self._take_fingerprints(self._outcome)
            clusters = self._copies()
        return clusters if clusters is not None and are_alike(self._outcome, clusters) else None

    def build(self, clusters: Ints | None) -> Built:
        """Return the design with its gaps filled, and let go of the columns."""
        rank = [(not one.is_fixed, not one.term.is_modelled) for one in self.placed]
        self._keep(sorted(range(len(rank)), key=rank.__getitem__))
        design = self._assemble()
        pooled = design._replace(strata=design.strata[:0])  # other strata's rows help to fill a gap
        fillings = fill_gaps(pooled, self._describe(self.placed, clusters))

        is_needed = self._without_needless_gaps(fillings)
        implied = self._implied(design, np.flatnonzero(is_needed))
        is_needed[implied] = False
        placed = [one for one, needed in zip(self.placed, is_needed, strict=True) if needed]
        whole = _only(design, is_needed)._replace(n_fixed=sum(one.is_fixed for one in placed))
        terms = frozen(self._describe(placed, clusters))
        return Built(frozen(whole), terms, placed, fillings, [self.placed[at] for at in implied])

    def _keep(self, places: Sequence[int]) -> None:
        self.placed = [self.placed[at] for at in places]
        self._values = [self._values[at] for at in places]

    def _assemble(self) -> Design:
        n_padded = self._n_rows + -self._n_rows % BLOCK
        is_number = np.array([values.dtype == float for values in self._values], bool)
        slots = slots_of(is_number)
        numbers = aligned_zeros(int(is_number.sum()), n_padded)
        bits = np.empty((len(slots) - len(numbers), n_padded // WORD), np.uint64)
        for slot in slots[::-1]:  # one at a time, so that no column is held twice
            if slot >= 0:
                numbers[slot, : self._n_rows] = self._values.pop()
            else:
                bits[~slot] = self._values.pop()
        return self._response._replace(numbers=numbers, bits=bits, slots=slots)

    def _describe(self, placed: Sequence[Placed], clusters: Ints | None) -> Terms:
        gap_places = np.full(len(self.owners), -1)
        gap_places[list(self._gaps)] = np.arange(len(self._gaps))
        return Terms(
            owners=np.array([one.owner for one in placed], np.int64),
            shapes=np.array([one.term.shape for one in placed], np.int64),
            is_value=np.array([one.term.is_value for one in placed], bool),
            n_modelled=sum(one.term.is_modelled for one in placed),
            gaps=np.array(list(self._gaps.values()), np.uint64),
            gap_places=gap_places,
            clusters=np.empty(0, np.int64) if clusters is None else clusters,
        )

    def _without_needless_gaps(self, fillings: dict[int, Filling]) -> Bools:
        """Mark all but the indicators of gaps that no model holds, or that say nothing new."""
        is_needed, seen = np.ones(len(self.placed), bool), set[bytes]()
        for at, one in enumerate(self.placed):
            if one.term.shape == Shape.GAP:
                pattern = self._gaps[one.owner].tobytes()
                is_new = pattern not in seen and not fillings[one.owner].is_structural
                is_needed[at] = one.term.is_modelled and is_new
                seen.add(pattern)
        return is_needed

    def _implied(self, design: Design, places: Ints) -> list[int]:
        """Return the fixed terms that add nothing to those before them, and any to the strata."""
        implied, basis = [], list[Floats]()
        firsts = np.unique(design.strata, return_index=True)[1][design.strata]
        for at in places.tolist():
            if not self.placed[at].is_fixed:
                if firsts.any() and _is_set_by_stratum(column_values(design, at), firsts):
                    implied.append(at)
                continue
            rest = column_values(design, at)[: self._n_rows].copy()
            whole, rest = rest @ rest, within(design.strata, rest)
            for direction in basis:
                rest -= (direction @ rest) * direction
            # With a margin, since the fits judge collinearity under other weights.
            if rest @ rest < 100 * COLLINEAR * whole:
                implied.append(at)
            else:
                basis.append(rest / np.linalg.norm(rest))
        return implied

    def _copies(self) -> Ints | None:
        codes = pd.factorize(self._fingerprints)[0]
        sizes = np.bincount(codes)[codes]
        by_chance = _DEPENDENCE * self._n_rows / self._n_patterns
        if np.mean((sizes > 1) & (sizes <= _MOST_COPIES)) < _LEAST_COPIED + by_chance:
            return None
        alone = self._n_rows + np.arange(self._n_rows)
        return pd.factorize(np.where(sizes <= _MOST_COPIES, codes, alone))[0].astype(np.int64)

    def _take_fingerprints(self, values: Floats) -> None:
        self._fingerprints += np.sqrt(len(self.placed) + np.pi) * values
        if self._n_patterns < self._n_rows**2:  # beyond which no two rows agree by chance
            # A value that many share, as gaps or the censored do, tells few rows apart.
            counts = np.bincount(pd.factorize(values)[0])
            self._n_patterns *= self._n_rows**2 / int(counts @ counts)

    def _standardized(self, values: Floats) -> tuple[Floats, float]:
        shifted = np.subtract(values, values.mean() if self._centres else 0.0, next(self._room))
        unit = float(np.sqrt(shifted @ shifted / len(shifted)))
        shifted /= unit
        return shifted, unit


def _vectors(n_rows: int) -> Iterator[Floats]:
    """Yield room for one vector after another, from blocks that the system takes back if freed."""
    while True:
        yield from np.empty((_BLOCK_BYTES // (8 * n_rows) + 1, n_rows))


def _is_set_by_stratum(values: Floats, firsts: Ints) -> bool:
    """Return whether each row has the value of its stratum's first. A few rows mostly tell."""
    parts = firsts[:BLOCK], firsts
    return all(np.allclose(values[: len(some)], values[some], 0, 1e-4) for some in parts)


def _only(design: Design, is_kept: Bools) -> Design:
    """Return some columns of a design, whose numbers are moved up in place."""
    slots = design.slots[is_kept]
    rows = slots[slots >= 0]
    for new, old in enumerate(rows):
        if new != old:
            design.numbers[new] = design.numbers[old]
    numbers, bits = design.numbers[: len(rows)], design.bits[~slots[slots < 0]]
    return design._replace(numbers=numbers, bits=bits, slots=slots_of(slots >= 0))
