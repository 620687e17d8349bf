"""`posterity run`: an analysis on this machine, with no server."""

import hashlib
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from posterity.errors import InputError
from posterity.kind import Job, Kind, LongKind
from posterity.priors import Prior
from posterity.result import Result
from posterity.saved.changes import distinct
from posterity.saved.comparing import side_by_side
from posterity.saved.result import SavedResult
from posterity.software import software_versions
from posterity.stages import run_here
from posterity.tables import Source
from posterity.tables.writing import TableFormat
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.options.arguments import PRIOR_SPELLINGS, prior_or_name, run_id, source_at
from posterity_cli.options.of_kinds import KindGroup, Request
from posterity_cli.printing.results import ROWS_OF_A_CHECK, ROWS_SHOWN, print_json, print_result
from posterity_cli.printing.side_by_side import FINDINGS_SHOWN, print_side_by_side, stacked
from posterity_cli.result_folders import folder_for, read_folder, write_folder
from posterity_cli.terminal import progress_bar


def run(
    kind: Kind[Any],
    request: Request,
    *,
    check: bool,
    as_json: bool,
    out: Path | None,
    table_format: TableFormat,
) -> None:
    """Compute an analysis here, with no server. Nothing is stored."""
    files = {slot: source_at(path) for slot, path in request.files.items()}
    earlier = _earlier(kind, request)
    priors: list[Prior | None] = [_prior(text) for text in request.priors]
    jobs = [
        kind.job(request.parameters, files=files, prior=prior, earlier=earlier)
        for prior in priors or [None]
    ]
    if not check:
        for job in jobs:  # as a server does, and before any prior costs a computation
            kind.check(job)

    def answer(job: Job[Any], folder: Path | None) -> Result:
        result = kind.look_over(job) if check else _compute(kind, job)
        if folder:
            record, data = _record(kind, job), job.files.get("data")
            write_folder(
                folder,
                kind,
                result,
                record,
                table_format=table_format,
                data=data,
                with_figures=not check,
            )
        return result

    if len(jobs) > 1:
        labelled = enumerate(zip(distinct(request.priors), jobs, strict=True), 1)
        results = {
            label: answer(job, out and folder_for(out, position, label))
            for position, (label, job) in labelled
        }
        _print_several(kind, results, as_json=as_json)
    elif as_json:
        print_json({"kind": kind.name}, answer(jobs[0], out))
    else:
        print_result(kind, answer(jobs[0], out), ROWS_OF_A_CHECK if check else ROWS_SHOWN)


def _compute(kind: Kind[Any], job: Job[Any]) -> Result:
    with progress_bar() if isinstance(kind, LongKind) else nullcontext() as on_progress:
        return run_here(kind.stages(job), on_progress=on_progress)


def _print_several(kind: Kind[Any], results: Mapping[str, Result], *, as_json: bool) -> None:
    if as_json:
        print_json({"kind": kind.name}, stacked(results))
        return
    with tempfile.TemporaryDirectory() as scratch:
        saved = {label: SavedResult(Path(scratch, str(n))) for n, label in enumerate(results)}
        for label, result in results.items():
            result.save(saved[label].folder)
        print_side_by_side(kind, side_by_side(kind, saved, FINDINGS_SHOWN))


def _prior(text: str) -> Prior:
    prior = prior_or_name(text)
    if not isinstance(prior, str):
        return prior
    from posterity_client import Client, ServerError

    try:
        with Client() as client:
            return client.prior(prior).prior
    except ServerError:
        raise InputError(
            f"The prior {text!r} is unknown: it is not a file, and no server is running that "
            f"could have stored it. A prior is {PRIOR_SPELLINGS}.",
            field="prior",
        ) from None


def _earlier(kind: Kind[Any], request: Request) -> list[tuple[str, Result]]:
    texts = list(request.earlier)
    if request.earlier_study or request.earlier_tag:
        with connect() as client:
            runs = client.earlier_runs(
                kind.name, study=request.earlier_study, tag=request.earlier_tag
            )
            picked = [(run.kind, client.result(run.id)) for run in runs if str(run.id) not in texts]
        return [*map(_named_result, texts), *picked]
    return [_named_result(text) for text in texts]


def _named_result(text: str) -> tuple[str, Result]:
    if Path(text).is_dir():
        return read_folder(Path(text))
    stored = run_id(text)
    with connect() as client:
        return client.run(stored).kind, client.result(stored)


def _record(kind: Kind[Any], job: Job[Any]) -> dict[str, Any]:
    return {
        "kind": kind.name,
        "parameters": job.parameters.model_dump(mode="json"),
        "files": {slot: _fingerprint(source) for slot, source in job.files.items()},
        "prior": job.prior and job.prior.model_dump(mode="json"),
        "software": software_versions(),
    }


def _fingerprint(source: Source) -> dict[str, str]:
    with source.path.open("rb") as file:
        return {"name": source.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


command = KindGroup("run", run, lambda kind: [output.CHECK, output.JSON, output.OUT, output.FORMAT])
