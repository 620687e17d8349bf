"""What a result keeps for later: models to test sets against, and chains to carry on.

Results are shared without their data, so nothing here may describe a row of the table.
"""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Arrays
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import (
    Design,
    Draws,
    LargeOdds,
    Tuning,
    pack,
    unpack,
)
from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.posterior.odds import Enumerated, Posterior, Sampled
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.prepare.design_info import DesignInfo

TRIED = "origin_tried"
"""Names the candidates that screening chose, which an extension must have too."""


@dataclass(frozen=True, kw_only=True)
class Chains:
    """A run's chains when they have stopped."""

    draws: Draws
    tuning: Tuning
    diagnostics: Diagnostics
    origin: Arrays
    """From `describe_origin`."""


def attach(posterior: Posterior, chains: Chains | None) -> Arrays:
    """Return a result's attachments."""
    if isinstance(posterior, Enumerated):
        return {"log_weights": posterior.log_weights}
    assert chains is not None
    return {
        **pack("draws", chains.draws),
        **pack("tuning", chains.tuning),
        **pack("large", posterior.large_odds),
        **chains.origin,
        "effective_draws": np.array(posterior.effective_draws),
    }


def posterior_in(attachments: Arrays) -> Posterior:
    """Return the posterior that a result kept."""
    if "log_weights" in attachments:
        return Enumerated(log_weights=attachments["log_weights"])
    counted = Sampled.of(chains_in(attachments)[0], float(attachments["effective_draws"]))
    return replace(counted, large_odds=unpack(LargeOdds, "large", attachments))


def chains_in(attachments: Arrays) -> tuple[Draws, Tuning]:
    """Return the chains that a result kept, and how they move."""
    if "log_weights" in attachments:
        message = "That run fitted every model, so it is exact and has no chains to extend."
        raise InputError(message, field="earlier")
    return unpack(Draws, "draws", attachments), unpack(Tuning, "tuning", attachments)


def describe_origin(design: Design, info: DesignInfo, candidates: Candidates) -> Arrays:
    """Return a fingerprint of all that decides the posterior, but for what screening admits."""
    shape = info.variables, design.slots.tolist(), design.n_rows, design.n_fixed, design.family
    digest = hashlib.sha256(repr(shape).encode())
    if design.dispersion != 1:
        digest.update(b"dispersed")
    digest.update(design.bits.astype("<u8").tobytes())
    # A hash would not do for the numbers, whose last bits depend on the machine that scaled them.
    probe = np.sin(np.arange(1.0, len(design.outcome) + 1) ** 2 % 1_000_003)
    sums = np.append(design.numbers @ probe, design.outcome @ probe)
    for part in (design.offsets.round(6), design.strata, *design.risk_sets):
        digest.update(part.astype("<f8").tobytes())
    if info.screened.total_odds:
        digest.update(info.screened.model_dump_json().encode() + candidates.spelled.tobytes())
        digest.update(np.append(candidates.flag_starts, candidates.flag_rows).astype("<i4").data)
    return {
        "origin_digest": np.frombuffer(digest.digest(), np.uint8),
        "origin_checksum": np.array(sums @ np.sqrt(np.arange(2, len(sums) + 2))),
        "origin_prior": np.array([info.prior.mu, info.prior.h]),
    }


def refuse_other_origin(earlier: Arrays, origin: Arrays) -> None:
    """Refuse to carry on chains that sample another posterior."""
    chains_in(earlier)
    is_same_table = np.array_equal(earlier["origin_digest"], origin["origin_digest"])
    is_same_table &= np.allclose(earlier["origin_checksum"], origin["origin_checksum"], 1e-11, 1e-7)
    if not is_same_table:
        raise InputError(
            "That run's chains belong to another table, or to one prepared with other options. "
            "Extend it with the same file, outcome, family, recipe and columns, or start afresh.",
            field="earlier",
        )
    if not np.array_equal(earlier["origin_prior"], origin["origin_prior"]):
        mu, h = earlier["origin_prior"].tolist()
        message = f"That run's chains belong to another prior, with mu = {mu!r} and h = {h!r}."
        raise InputError(f"{message} Extend it with the same, or start afresh.", field="earlier")
