"""Which replication belongs to which forecast, and which way round its effect is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.numerics.genome import coordinates
from posterity.scans import PValues
from posterity.scans.alleles import Alleles, align, by_letters
from posterity.scans.places import chromosome_numbers

NO_FORECAST = "no forecast"
NOT_REPLICATED = "no replication with this id"
DUPLICATE = "an id that several rows share"
OTHER_ALLELES = "other alleles than the original's"
EITHER_STRAND = "A/T or C/G, in files that are not on one strand"
NO_DIRECTION = "no direction"

_MOST_AT_A_POSITION = 10
_LEAST_SHARE_BY_POSITION = 0.05  # on another build, up to one position in 100 coincides


@dataclass(frozen=True, kw_only=True)
class Matches:
    """One entry for each row of a forecast."""

    row: Ints
    """Of the replication's table. It means nothing where the row is left out."""
    flip: Floats
    """−1 where the replication reports the effect of the other allele, else 1."""
    left_out: dict[str, Bools]
    n_unforecast: int
    """How many of the replication's results are of something that the forecast lacks."""
    n_by_position: int
    n_by_frequency: int


def match(forecast: pd.DataFrame, has_names: bool, replications: PValues) -> Matches:
    """Join by id, and what that leaves by position and alleles."""
    tables = _Tables(forecast, replications)
    row, is_shared, is_wanted = tables.by_id(has_names)
    placed, found = tables.by_position(np.where(is_shared, -1, row))
    if not (tables.share_an_id or placed.size or (row >= 0).any()):
        raise tables.nothing_in_common()
    row[placed], is_shared[placed], is_wanted[found] = found, False, True

    left_out = {NO_FORECAST: ~tables.has_forecast, DUPLICATE: is_shared, NOT_REPLICATED: row < 0}
    joined = np.flatnonzero(~np.logical_or.reduce(list(left_out.values())))
    flip, n_by_frequency = np.ones(len(row)), 0
    if tables.have_alleles:
        alignment = align(*tables.alleles(joined, row[joined]))
        left_out[EITHER_STRAND] = np.zeros(len(row), np.bool_)
        flip[joined], left_out[EITHER_STRAND][joined] = alignment.flip, alignment.is_in_doubt
        left_out[OTHER_ALLELES], n_by_frequency = np.isnan(flip), alignment.n_by_frequency
    return Matches(
        row=row,
        flip=flip,
        left_out=left_out,
        n_unforecast=int(np.sum(tables.has_result & ~is_wanted)),
        n_by_position=len(placed),
        n_by_frequency=n_by_frequency,
    )


class _Tables:
    def __init__(self, forecast: pd.DataFrame, replications: PValues) -> None:
        self._forecast, self._replications = forecast, replications
        self.has_forecast = forecast["log10_p"].notna().to_numpy()
        self.has_result = ~np.isnan(replications.log_p)
        self.have_alleles = "effect_allele" in forecast and replications.effect_allele is not None
        self._have_places = "position" in forecast and replications.coordinate is not None
        self._number_ids(forecast["id"], replications.ids)
        if not self.share_an_id:
            # Only as a last resort, since some gene symbols differ by their case alone.
            self._number_ids(forecast["id"].str.lower(), replications.ids.str.lower())

    def _number_ids(self, ours: "pd.Series[str]", theirs: "pd.Series[str]") -> None:
        """Give equal ids one number, so that their text is looked up only once."""
        numbers, names = pd.concat([ours, theirs]).factorize(use_na_sentinel=False)
        self._ids, self._theirs = np.split(numbers, [len(ours)])
        self._n_ids = len(names)
        self.share_an_id = bool(self._theirs.min() <= self._ids.max())

    def by_id(self, has_names: bool) -> tuple[Ints, Bools, Bools]:
        """Return each forecast's row or -1, where ids repeat, and which results were forecast.

        Tables with the same ids in the same order are joined row by row.
        """
        ids, theirs, count = self._ids, self._theirs, len(self._ids)
        if count == len(theirs) and ((count == 1 and not has_names) or (ids == theirs).all()):
            row = np.where(self.has_result, np.arange(count), -1)
            return row, np.zeros(count, np.bool_), self.has_forecast.copy()
        if not has_names or not self._replications.roles.columns.keys() & {"id", "position"}:
            raise InputError(
                f"The forecast and {self._replications.cells.name} need a column that names their "
                "rows, as in column id=NAME. Rows without names are joined only if both have as "
                "many, unnamed.",
                field="column",
            )
        n_forecasts = np.bincount(ids[self.has_forecast], minlength=self._n_ids)
        is_wanted = n_forecasts[theirs] > 0
        offered = np.flatnonzero(self.has_result & is_wanted)
        n_offered = np.bincount(theirs[offered], minlength=self._n_ids)[ids]
        is_shared = (n_offered > 1) | ((n_offered > 0) & (n_forecasts[ids] > 1))
        row_of = np.full(self._n_ids, -1)
        row_of[theirs[offered]] = offered
        return np.where(n_offered == 1, row_of[ids], -1), is_shared, is_wanted

    def by_position(self, row: Ints) -> tuple[Ints, Ints]:
        """Return the forecasts that only a place joins to their variant, and its rows."""
        nothing = np.empty(0, np.int64)
        if not self._have_places:
            return nothing, nothing
        here, there = self._coordinates()
        named = np.flatnonzero(self.has_forecast & (row >= 0))
        named = named[self._could_be_one(named, row[named])]
        shift = here[named] - there[row[named]]
        if np.sum(np.abs(shift) > 0) > np.sum(shift == 0):  # the builds differ
            return nothing, nothing
        here[named], there[row[named]] = np.nan, np.nan
        ours, theirs = _places(here, self.has_forecast), _places(there, self.has_result, here)
        pairs = ours.merge(theirs, on="place")[["row_x", "row_y"]]
        pairs = pairs[self._could_be_one(*pairs.to_numpy().T)]
        is_one_of_two = pairs["row_x"].duplicated(keep=False) | pairs["row_y"].duplicated(
            keep=False
        )
        placed, found = pairs[~is_one_of_two].to_numpy().T
        fewer = min(self.has_forecast.sum(), self.has_result.sum())
        is_chance = not named.size and len(placed) < _LEAST_SHARE_BY_POSITION * fewer
        return (nothing, nothing) if is_chance else (placed, found)

    def alleles(self, ours: Ints, theirs: Ints) -> tuple[Alleles, Alleles]:
        names = ("effect_allele", "other_allele", "allele_frequency")
        effect, other, frequency = map(self._forecast.get, names)
        own = Alleles.of(effect, other, frequency, ours)
        effect, other, frequency = (getattr(self._replications, name) for name in names)
        return own, Alleles.of(effect, other, frequency, theirs)

    def nothing_in_common(self) -> InputError:
        theirs = self._replications
        builds = " Nor do the positions agree: are they of one build?" if self._have_places else ""
        return InputError(
            f"{theirs.cells.name} has none of the forecast's ids. Its first is "
            f"{theirs.ids.iloc[0]!r}, and the forecast's is {self._forecast['id'].iloc[0]!r}. "
            f"If another column names its rows, give that as column id=NAME.{builds}",
            field="column",
        )

    def _could_be_one(self, ours: Ints, theirs: Ints) -> Bools:
        if not self.have_alleles:
            return np.ones(len(ours), np.bool_)
        return ~np.isnan(by_letters(*self.alleles(ours, theirs))[0])

    def _coordinates(self) -> tuple[Floats, Floats]:
        forecast, theirs = self._forecast, self._replications
        assert theirs.chromosome is not None
        assert theirs.position is not None
        numbers, names = chromosome_numbers(pd.Categorical(forecast["chromosome"]))
        position = np.asarray(forecast["position"].astype("Float64"), np.float64)
        their_numbers = chromosome_numbers(theirs.chromosome, names)[0]
        return coordinates(numbers, position), coordinates(their_numbers, theirs.position)


def _places(coordinate: Floats, is_open: Bools, among: Floats | None = None) -> pd.DataFrame:
    """Return the rows that have a place, less those where so many are that none could be told."""
    place = pd.Series(coordinate)[is_open].dropna()
    place = place if among is None else place[place.isin(among)]
    place = place[place.map(place.value_counts()) <= _MOST_AT_A_POSITION]
    return pd.DataFrame({"row": place.index, "place": place.to_numpy()})
