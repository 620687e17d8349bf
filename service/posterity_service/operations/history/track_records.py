"""What a version of a prior has been used for, and how its forecasts fared."""

from sqlalchemy import func, select
from sqlalchemy.orm import joinedload

from posterity.kinds import get_kind, kind_names
from posterity_client import records
from posterity_service.operations import describe
from posterity_service.operations.lab import Caller
from posterity_service.operations.priors.choosing import builtin_reference, stored_prior
from posterity_service.operations.priors.stored import PriorReference
from posterity_service.operations.runs.scopes import uses_prior
from posterity_store.inputs import StoredResult
from posterity_store.models.runs import EarlierRun, Run
from posterity_store.models.studies import Analysis

_MOST_USES_LISTED = 50


def track_record(caller: Caller, wanted: PriorReference) -> records.TrackRecord:
    access = caller.access
    judges = {name: judge for name in kind_names() if (judge := get_kind(name).track_record)}
    with caller.database.reading() as session:
        reference = builtin_reference(wanted.prior) or (
            stored_prior(session, access, wanted.prior).reference
        )
        uses = access.runs().where(uses_prior(session, access, reference))
        newest = uses.with_only_columns(func.max(Run.id).label("id")).group_by(Run.analysis_id)
        n_analyses = session.scalars(select(func.count()).select_from(newest.subquery())).one()
        listed = session.scalars(newest.order_by(func.max(Run.id).desc()).limit(_MOST_USES_LISTED))
        rows = uses.where(Run.id.in_(listed.all())).options(*describe.RUN_PARTS)
        used_by = [
            describe.run(run, access) for run in session.scalars(rows.order_by(Run.id.desc()))
        ]

        forecasts = uses.with_only_columns(Run.id).correlate(None)
        judgements = access.runs().where(
            Run.id.in_(select(EarlierRun.run_id).where(EarlierRun.earlier_id.in_(forecasts))),
            Run.state == "succeeded",
            Run.analysis.has(Analysis.kind.in_(judges)),
        )
        in_order = judgements.order_by(Run.id.desc()).options(joinedload(Run.analysis))
        # A later version corrects an earlier one, which is then no evidence of its own.
        last = {run.analysis_id: run for run in reversed(session.scalars(in_order).all())}
        results = [StoredResult.of(run) for run in sorted(last.values(), key=lambda run: -run.id)]
    scores = [
        records.Scored(**row)
        for kind, judge in judges.items()
        for row in judge(one.saved(caller.storage).open() for one in results if one.kind == kind)
    ]
    return records.TrackRecord(
        prior=reference,
        used_by=used_by,
        n_analyses=n_analyses,
        scores=scores,
        score_runs=[one.run_id for one in results],
    )
