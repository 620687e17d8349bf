"""Whether two files give the effect of the same allele, on whichever strands they are."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats, Ints

Bases: TypeAlias = NDArray[np.uint64]
"""A hash for each allele, which any two files share, and is far quicker to compare than text."""


def _hashed(alleles: Iterable[str]) -> Bases:
    return pd.util.hash_array(np.array(list(alleles), dtype=object))


_NOT_GIVEN, _NO_COMPLEMENT = _hashed(["", "?"])
_LEAST_LEAN = 0.1  # a frequency from 0.4 to 0.6 could be either allele's in another sample
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class Alleles:
    """Some rows' alleles, and the first one's frequency."""

    effect: Bases
    other: Bases
    frequency: Floats

    @classmethod
    def of(cls, effect: Any, other: Any, frequency: Any, rows: Ints) -> "Alleles":
        """Take these rows of three columns, of which any may be None."""

        def bases(column: Any) -> Bases:
            if column is None:
                return np.full(len(rows), _NOT_GIVEN)
            factor = pd.Categorical(column)
            hashes = _hashed([*factor.categories, ""])  # the code of a missing one is -1
            return np.asarray(hashes[factor.codes[rows]])

        shares = np.full(len(rows), np.nan) if frequency is None else np.asarray(frequency)[rows]
        return cls(bases(effect), bases(other), shares)

    @property
    def lean(self) -> Floats:
        """1 where the effect allele is clearly the commoner, −1 the rarer, and otherwise 0."""
        lean = self.frequency - 0.5
        return np.where(np.abs(lean) >= _LEAST_LEAN, np.sign(lean), 0)


@dataclass(frozen=True, kw_only=True)
class Alignment:
    flip: Floats
    """1 for the same effect allele, −1 for the other one, and NaN for another variant."""
    is_in_doubt: Bools
    """Where a variant reads the same on both strands, and nothing shows which is meant."""
    n_by_frequency: int
    """The variants that their frequencies turned against their letters."""


def align(ours: Alleles, theirs: Alleles) -> Alignment:
    """Go by the letters, and for A/T and C/G by the frequencies, if the other variants' agree."""
    flip, is_mirrored = by_letters(ours, theirs)
    is_palindrome = _is_palindrome(ours, theirs) & ~np.isnan(flip)
    by_frequency = ours.lean * theirs.lean
    checks = (by_frequency * flip)[~is_palindrome & (by_frequency != 0) & ~np.isnan(flip)]
    # Another ancestry, or a column that is of another allele, shows among the plain variants.
    is_trusted = np.sum(checks > 0) >= _LEAST_AGREEMENT * len(checks)
    is_settled = is_palindrome & (by_frequency != 0) & is_trusted
    is_turned = is_settled & (by_frequency != flip)
    has_two_strands = is_mirrored.any() or is_turned.any()
    return Alignment(
        flip=np.where(is_settled, by_frequency, flip),
        is_in_doubt=is_palindrome & ~is_settled & has_two_strands,
        n_by_frequency=int(is_turned.sum()),
    )


def by_letters(ours: Alleles, theirs: Alleles) -> tuple[Floats, Bools]:
    """Return 1, −1 or NaN for each pair of variants, and where that took the other strand."""

    def agree(first: Bases, second: Bases) -> Bools:
        pairs = ((ours.effect, first), (ours.other, second))
        one, two = ((a == b) & (a != _NOT_GIVEN) for a, b in pairs)
        no_one, no_two = ((a == _NOT_GIVEN) | (b == _NOT_GIVEN) for a, b in pairs)
        return np.asarray((one | no_one) & (two | no_two) & (one | two))

    def signs(first: Bases, second: Bases) -> Floats:
        return np.select([agree(first, second), agree(second, first)], [1.0, -1.0], np.nan)

    as_given = signs(theirs.effect, theirs.other)
    mirrored = map(_complement, (theirs.effect, theirs.other))
    # A lone allele could be the complement of the original's, or a third allele.
    other_strand = np.where(ours.other == _NOT_GIVEN, np.nan, signs(*mirrored))
    is_mirrored = np.isnan(as_given) & ~np.isnan(other_strand)
    return np.where(is_mirrored, other_strand, as_given), is_mirrored


def _is_palindrome(*files: Alleles) -> Bools:
    return np.asarray(np.any([_complement(one.effect) == one.other for one in files], axis=0))


def _complement(bases: Bases) -> Bases:
    return np.select([bases == base for base in _hashed("ACGT")], _hashed("TGCA"), _NO_COMPLEMENT)
