"""The result of an analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from posterity.arrays import Arrays
from posterity.columns import filled_in, format_cell, heading_of
from posterity.methods.doublethink.model.families import FamilyName
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.posterior.odds import Posterior
from posterity.methods.doublethink.prepare.design_info import StudyDesign, candidates_in_words
from posterity.methods.doublethink.report.evidence import COLUMNS, weigh_groups
from posterity.methods.doublethink.screening.search import Screening
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.notation import count_of, some_of
from posterity.priors import ModelPrior

CHANGES = ("dropped", "filled", "recoded")


@dataclass(frozen=True, kw_only=True, eq=False)
class DoublethinkResult:
    """Which variables directly affect an outcome. docs/doublethink.md describes the columns."""

    variables: pd.DataFrame
    groups: pd.DataFrame
    discoveries: pd.DataFrame
    effects: pd.DataFrame
    """Each discovered or forced column's ratios or differences, with 95% intervals."""
    withheld_effects: pd.DataFrame | None
    """In full, its rows that could describe fewer than five people. They are not to be shared."""
    also_adjusted_for: tuple[str, ...]
    """The columns that the effects allow for, beside each other."""
    curves: pd.DataFrame
    proportional_hazards: pd.DataFrame | None
    """In Cox's model, whether each of those ratios changes with time."""
    flow: pd.DataFrame
    """How many rows and columns each step left out."""
    members: pd.DataFrame
    """Each discovery's members, with their shares of it."""
    models: pd.DataFrame
    """The best models."""
    sizes: pd.DataFrame
    chains: pd.DataFrame | None
    traces: pd.DataFrame | None
    preparation: pd.DataFrame
    """What was done with each column."""
    changes: pd.DataFrame
    """What was dropped, filled or recoded. Unlike `preparation`, it quotes none of the data."""
    excluded_rows: pd.DataFrame
    options: Options
    outcome: str
    family: FamilyName
    case: str | None
    """The value of a binomial outcome whose odds the effects raise."""
    n: int
    n_cases: int | None
    n_for_prior: int
    design: StudyDesign
    recipe: str
    cluster: str | None
    n_clusters: int | None
    dispersion: float | None
    """Of counts: how many times as much they vary as their family allows."""
    prior: ModelPrior
    screening: Screening | None
    """Of pairs and rare flags, if there were any."""
    tau: float
    fwer: float
    """The familywise error rate at which the discoveries were confirmed."""
    converged: bool
    diagnostics: Diagnostics | None
    """None if every model was fitted."""
    warnings: tuple[str, ...]
    posterior: Posterior
    attachments: Arrays
    """The models and the chains, as arrays that say nothing about any one row."""

    @property
    def n_variables(self) -> int:
        """The table's own, which `variables` lists before the admitted pairs and rare flags."""
        return len(self.variables) - (self.screening.n_admitted if self.screening else 0)

    @property
    def thresholds(self) -> Thresholds:
        """What ties its odds to P-values."""
        screened_odds = self.screening.screened_odds if self.screening else 0.0
        return Thresholds(self.prior, self.n_for_prior, self.n_variables, screened_odds)

    @property
    def fdr(self) -> float:
        """The most that the Bayesian false discovery rate of the discoveries can be."""
        return 1 / (1 + self.tau)

    @property
    def headline(self) -> str:
        """One sentence that says what was found."""
        outcome = self.outcome if self.case is None else f"{self.outcome} = {self.case}"
        claim = (
            f"posterior odds above {self.tau:.3g} of a direct effect on {outcome}, "
            "given the other columns"
        )
        more = (self.screening.n_pairs, self.screening.n_rare_flags) if self.screening else ()
        among = f"mong {candidates_in_words(self.n_variables, *more)} in {count_of(self.n, 'row')}"
        opening = f"A{among}" if self.converged else f"Not converged, so only provisional: a{among}"
        names = self.discoveries["discovery"].tolist()
        if not names:
            return f"{opening}, nothing that could be confirmed has {claim}."
        found = count_of(len(names), "discovery has", "discoveries have")
        return f"{opening}, {found} {claim}: {some_of(names)}."

    def changed(self, change: str) -> str | None:
        """Return the columns that were `dropped`, `filled` or `recoded`, and why, in brief."""
        by_reason = self.changes[self.changes["change"] == change].groupby("reason", sort=False)
        parts = (f"{some_of(names.tolist())} ({reason})" for reason, names in by_reason["column"])
        return "; ".join(parts) or None

    def test_groups(self, *groups: Iterable[str] | str) -> pd.DataFrame:
        """Return the evidence for more sets of variables, each a list of names or `"a,b"`.

        The error rates hold however many sets are tried, even if the result suggested them.
        """
        return weigh_groups(
            self.posterior, self.thresholds, self.variables, groups, converged=self.converged
        )

    def __repr__(self) -> str:
        changes = {change.capitalize(): self.changed(change) for change in CHANGES}
        noted = self.effects.dropna(subset="note").drop_duplicates(["column", "note"])
        notes = [*(noted["column"] + ": " + noted["note"] + "."), *self.warnings]
        notes += [f"{change}: {words}." for change, words in changes.items() if words]
        tables = [
            _as_text(self.discoveries, ("discovery", "pip", "odds", "p_adjusted")),
            _as_text(self.effects, ("column", "level", "cases", "total", "adjusted", "crude")),
        ]
        if self.also_adjusted_for:
            notes.append(f"Also adjusted for: {some_of(self.also_adjusted_for)}.")
        if self.withheld_effects is not None:
            notes.append("What is withheld is in withheld_effects, which is not to be shared.")
        return "\n\n".join(filter(None, (self.headline, *tables, "\n".join(notes))))


def _as_text(table: pd.DataFrame, names: Sequence[str]) -> str:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    records = [{str(name): value for name, value in row.items()} for row in rows]
    cells = {
        heading_of(COLUMNS, name, records): [
            format_cell(COLUMNS, name, row[name]) for row in records
        ]
        for name in names
        if name in filled_in(records)
    }
    return pd.DataFrame(cells).to_string(index=False) if cells else ""
