"""Confirming one lead: beside its model, and then beside the columns that could replace it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from posterity.arrays import Floats
from posterity.methods.doublethink.confirmation.leads import Lead, members_of
from posterity.methods.doublethink.confirmation.reasons import explain
from posterity.methods.doublethink.confirmation.trial import Trial
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.terms import Terms
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.notation import some_of

MOST_STAND_INS = 100

_ONE_BY_ONE = 6  # after which the stand-ins grow by a share of their number


class Attempt(BaseModel):
    """A lead's P-value beside all its neighbours but some stand-ins."""

    stand_ins: list[str]
    p_value: float


class Tested(BaseModel):
    """A lead's tests, before the leads have shared out the error rate."""

    lead: Lead
    attempts: list[Attempt]
    """With more and more stand-ins. There is none if it failed beside its own model."""
    doubt: str | None


class Verdict(BaseModel):
    """What the test made of a lead."""

    lead: Lead
    stand_ins: list[str] | None
    """The columns that it must be listed with, or None if no such list is confirmed."""
    doubt: str | None = None
    """Why it does not stand alone, in a researcher's words."""

    @property
    def columns(self) -> list[str]:
        return [*self.lead.columns, *(self.stand_ins or ())]


@dataclass(frozen=True, kw_only=True)
class Confirmer:
    """What the tests of one analysis share."""

    whole: Design
    terms: Terms
    covariance: Floats
    info: DesignInfo
    fitter: Fitter

    def test(self, lead: Lead, error_rate: float, n_leads: int) -> Tested:
        """Test a lead until it passes at the least share of the error rate that it can get.

        Any variable might have become a lead by luck, so the first test shares that rate among
        them all, by their prior odds. Only a real effect has stand-ins, so the second shares it
        among the leads.
        """
        trial, doubt = self._trial(lead), None
        firsts = [self.info.variables_of[column][0] for column in lead.columns]
        n_tests = self.info.prior_odds[firsts].sum() / self.info.prior.mu
        level = error_rate * n_tests / self.info.thresholds.n_tests
        while not trial.passes(adjustment := trial.adjustment(near := trial.in_model()), level):
            reason, blamed = explain(trial, self.info, adjustment, level)
            doubt = doubt or reason
            if not (blamed := [column for column in blamed if column in trial.tested]):
                return Tested(lead=lead, attempts=[], doubt=doubt)
            trial.stand_ins += blamed

        attempts, level = [], error_rate / n_leads
        while True:
            rivals = trial.rivals(among_all := trial.among_all(near))
            p_value = trial.p_value_of(trial.adjustment(among_all), level) if rivals else 0.0
            stand_ins = [self.info.owners[column] for column in trial.stand_ins]
            attempts.append(Attempt(stand_ins=stand_ins, p_value=p_value))
            if p_value <= level or len(stand_ins) >= MOST_STAND_INS:
                return Tested(lead=lead, attempts=attempts, doubt=doubt)
            trial.stand_ins += rivals[: max(1, len(stand_ins) // _ONE_BY_ONE)]

    def _trial(self, lead: Lead) -> Trial:
        """Return the trial of a lead's terms in its model, as their fitted sum."""
        n_fixed, model = self.whole.n_fixed, np.array(lead.model, np.int16)
        is_own, places = (
            np.isin(model, members_of(lead.columns, self.info)),
            n_fixed + model.astype(np.int64),
        )
        slopes = self.fitter.fit(model).estimates[is_own]
        sides = [side.term for own in model[is_own].tolist() for side in self.info.factors_of(own)]
        return Trial(
            self.whole,
            self.terms,
            self.covariance,
            model=np.append(np.arange(n_fixed), places),
            target=(places[is_own], slopes / (np.abs(slopes).max() or 1.0)),
            columns=[self.info.owners.index(column) for column in lead.columns],
            factors=sides,
        )


def settle(tested: Sequence[Tested], error_rate: float) -> list[Verdict]:
    """Give each lead the fewest stand-ins with which it passes.

    As in Holm's method, a lead that passes at its first attempt leaves its share to the others.
    """
    firsts = sorted(one.attempts[0].p_value for one in tested if one.attempts)
    while len(firsts) > 1 and firsts[0] <= error_rate / len(firsts):
        del firsts[0]
    return [_verdict(one, error_rate / max(len(firsts), 1)) for one in tested]


def _verdict(tested: Tested, level: float) -> Verdict:
    stand_ins = next((one.stand_ins for one in tested.attempts if one.p_value <= level), None)
    doubt = tested.doubt
    if not doubt and stand_ins != []:
        doubt = f"cannot be told from {some_of(stand_ins or tested.attempts[-1].stand_ins)}"
    return Verdict(lead=tested.lead, stand_ins=stand_ins, doubt=doubt)


def listed(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Return the discoveries: the confirmed leads that do not hold all of a smaller one."""
    found: list[Verdict] = []
    for verdict in sorted(verdicts, key=lambda verdict: len(verdict.columns)):
        is_new = not any(set(smaller.columns) <= set(verdict.columns) for smaller in found)
        if verdict.stand_ins is not None and is_new:
            found.append(verdict)
    return found
