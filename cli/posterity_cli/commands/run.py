"""`posterity run`: an analysis on this machine, with no server."""

import hashlib
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from posterity.batches import blaming, parts_of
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
from posterity_cli.options.of_kinds import KindGroup, Request, batch_options
from posterity_cli.printing.results import (
    print_check,
    print_json,
    print_result,
    print_verdict,
)
from posterity_cli.printing.side_by_side import FINDINGS_SHOWN, print_side_by_side, stacked
from posterity_cli.result_folders import (
    folder_for,
    folders_in,
    read_folder,
    record_batch,
    write_folder,
)
from posterity_cli.terminal import progress_bar, say


@dataclass(frozen=True, kw_only=True)
class _Runner:
    """What is done with each job."""

    kind: Kind[Any]
    check: bool
    table_format: TableFormat

    def vet(self, job: Job[Any]) -> None:
        """Refuse what a server would, before any job costs a computation."""
        if not self.check:
            self.kind.check(job)

    def answer(self, job: Job[Any], folder: Path | None) -> Result:
        kind = self.kind
        result = kind.look_over(job) if self.check else _compute(kind, job)
        if folder:
            write_folder(
                folder,
                kind,
                result,
                _record(kind, job),
                table_format=self.table_format,
                data=job.files.get("data"),
                with_figures=not self.check,
            )
        return result


def run(
    kind: Kind[Any],
    request: Request,
    *,
    check: bool,
    as_json: bool,
    out: Path | None,
    table_format: TableFormat,
    each: str | None = None,
    details: bool = False,
) -> None:
    """Compute an analysis here, with no server. Nothing is stored."""
    runner = _Runner(kind=kind, check=check, table_format=table_format)
    if each:
        _run_batch(runner, _batch(kind, request, each), out, as_json=as_json)
        return
    jobs = [make(request.parameters) for make in _job_makers(kind, request)]
    if len(jobs) > 1 or not isinstance(kind, LongKind):  # whose start would do it all again
        for job in jobs:
            runner.vet(job)
    if len(jobs) > 1:
        labelled = enumerate(zip(distinct(request.priors), jobs, strict=True), 1)
        results = {
            label: runner.answer(job, out and folder_for(out, position, label))
            for position, (label, job) in labelled
        }
        _print_several(kind, results, as_json=as_json)
    elif as_json:
        print_json({"kind": kind.name}, runner.answer(jobs[0], out))
    elif check:
        print_check(kind, runner.answer(jobs[0], out))
    else:
        print_result(kind, runner.answer(jobs[0], out), details=details)


def _job_makers(kind: Kind[Any], request: Request) -> list[partial[Job[Any]]]:
    """Return what makes a job of some options, for each prior."""
    files = {slot: source_at(path) for slot, path in request.files.items()}
    earlier = _earlier(kind, request)
    priors: list[Prior | None] = [_prior(text) for text in request.priors]
    make = partial(
        kind.job,
        files=files,
        earlier=[result for _, result in earlier],
        earlier_names=[name for name, _ in earlier],
    )
    return [partial(make, prior=prior) for prior in priors or [None]]


def _batch(kind: Kind[Any], request: Request, each: str) -> dict[str, Job[Any]]:
    paths, rest = request.apart(each)
    tables = [source_at(path) for path in paths]
    if len({table.path.resolve() for table in tables}) < len(tables):
        raise InputError("One file is given twice.")
    parts = parts_of(kind, rest.parameters, tables, each)
    (make,) = _job_makers(kind, rest)
    return {
        label: make(
            {**rest.parameters, **part.options},
            files=make.keywords["files"] | {"data": tables[part.file]},
        )
        for label, part in zip(distinct([part.label for part in parts]), parts, strict=True)
    }


def _run_batch(
    runner: _Runner, jobs: Mapping[str, Job[Any]], out: Path | None, *, as_json: bool
) -> None:
    """As on a server, a job that fails after all were accepted does not stop the others."""
    for label, job in jobs.items():
        with blaming(label):
            runner.vet(job)
    results, folders, failures = {}, {}, []
    for position, (label, job) in enumerate(jobs.items(), 1):
        folder = out and folder_for(out, position, label)
        try:
            with blaming(label):
                result = runner.answer(job, folder)
        except InputError as error:
            failures.append(str(error))
            continue
        if folder:
            folders[label] = folder
        if as_json:
            results[label] = result
        else:
            print_verdict(result.warnings, f"{label}: {result.headline}")
            say()
    if out:
        record_batch(out, folders)
    if as_json:
        print_json({"kind": runner.kind.name}, stacked(results))
    if failures:
        raise InputError(" ".join(failures))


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


def _earlier(kind: Kind[Any], request: Request) -> list[tuple[str, tuple[str, Result]]]:
    """Return the name of each result to build on, with its kind and itself."""
    texts = list(request.earlier)
    if request.earlier_study or request.earlier_tag:
        with connect() as client:
            runs = client.earlier_runs(
                kind.name, study=request.earlier_study, tag=request.earlier_tag
            )
        texts += [str(run.id) for run in runs]
    return [one for text in dict.fromkeys(texts) for one in _results_at(text)]


def _results_at(text: str) -> list[tuple[str, tuple[str, Result]]]:
    if Path(text).is_dir():
        return [(name, read_folder(folder)) for name, folder in folders_in(Path(text)).items()]
    stored = run_id(text)
    with connect() as client:
        run = client.run(stored)
        return [(run.name, (run.kind, client.result(stored)))]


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


def _options(kind: Kind[Any]) -> list[click.Parameter]:
    details = [output.DETAILS] if kind.details else []
    return [*batch_options(kind), output.CHECK, output.JSON, output.OUT, output.FORMAT, *details]


command = KindGroup("run", run, _options)
