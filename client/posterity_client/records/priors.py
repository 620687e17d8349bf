"""Stored priors, and how they have fared."""

from typing import Literal

from pydantic import Field

from posterity.priors import Prior
from posterity_client.records.base import Record, Version
from posterity_client.records.runs import Run


class StoredPrior(Version):
    """One version of a named prior."""

    prior: Prior
    note: str
    author: str
    is_published: bool
    """Whether the whole lab sees it. If not, only those do who see the study that learned it."""
    may_publish: bool
    origin_run: int | None = None
    """The run that learned it, if one did and you may see that run."""


class LearnedPrior(Record):
    """The prior that a run learned, if it did."""

    prior: Prior | None


class Scored(Record):
    """How a prior's intervals of one level fared."""

    replications: Literal["new", "training"]
    """Scores on the data that the prior was learned from flatter it, and are kept apart."""
    level: float
    n_runs: int
    n_scored: int
    coverage: float
    flat_coverage: float | None
    interval_score: float
    """The mean. Lower is better."""
    flat_interval_score: float | None


class TrackRecord(Record):
    """What has been done with one version of a prior, in the studies that you may see."""

    prior: str
    used_by: list[Run]
    """The newest run of each of the analyses that used it last."""
    n_analyses: int
    scores: list[Scored]
    score_runs: list[int]
    """The runs that the scores come from."""
    damaged_runs: list[int] = Field(default=[])
    """The runs of `score` that are left out, as their files are lost or damaged."""
