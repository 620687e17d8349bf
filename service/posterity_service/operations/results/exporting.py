"""A run as one archive that needs no server to be read, cited or computed again."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from sqlalchemy.orm import Session

from posterity.saved import bundle
from posterity.saved.manuscript import add_manuscripts
from posterity.saved.result import SavedResult
from posterity.saved.writeup import Writeup
from posterity.tables.writing import TableFormat
from posterity_client import recipes, records
from posterity_service.operations import describe
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.requests import Request
from posterity_service.operations.results.downloads import (
    ROWS_WRITTEN_A_SECOND,
    as_it_was_read,
    readable_files,
)
from posterity_service.operations.runs.runs import succeeded_run
from posterity_service.operations.studies import audit
from posterity_service.operations.tasks.asking import Download, file_from
from posterity_service.operations.tasks.task import BYTES_READ_A_SECOND, Task, queue_for
from posterity_store.inputs import StoredDataset, StoredResult, source
from posterity_store.models.queue import Queue
from posterity_store.models.runs import Run
from posterity_store.upkeep.erasure import copy_with_tables_emptied

_PRIOR = "inputs/prior.json"
_CONTENTS = """\
  run.json     The inputs with their checksums, the settings, the software and the summary
  *.{format:<11}The tables. A column log10_x holds the base-10 logarithm of x
  *.svg        The figures
  manuscript.* If its kind has them, a journal's tables for Word and Excel
  inputs/      The prior and, unless they were left out, the datasets and earlier results
  result/      The result exactly as it is stored, which `--from` reads
  SHA256SUMS   Check the files with `sha256sum -c SHA256SUMS`"""


class Export(Request):
    format: TableFormat = "csv"
    inputs: bool = True
    """Whether the datasets and earlier results are packed too."""
    own_columns: bool = True
    """Whether your file's columns follow ours in the tables."""


def export_run(caller: Caller, run_id: int, wanted: Export) -> Download:
    access = caller.access

    def plan(session: Session) -> _Archive:
        row = succeeded_run(session, access, run_id)
        used = Run.id.in_(link.earlier_id for link in row.earlier if wanted.inputs)
        earlier = access.runs().where(used, Run.state == "succeeded").order_by(Run.id)
        rows = [row, *session.scalars(earlier)]
        kind, files = kind_named(row.analysis.kind), readable_files(access, row)
        follows = any(kind.listing(name).follows_input for name in row.table_sizes)
        return _Archive(
            run=describe.run(row, access),
            methods=records.Methods.model_validate(row.methods),
            results=[(StoredResult.of(one), access.withheld_tables(one)) for one in rows],
            packed=files if wanted.inputs else {},
            joined=files.get("data") if wanted.own_columns and follows else None,
            format=wanted.format,
        )

    task, file = file_from(caller, plan)
    sent = {dataset.id for dataset in (*task.packed.values(), task.joined) if dataset}
    audit.note_result_download(caller, run_id, "export", with_datasets=sent)
    for result, _ in task.results[1:]:
        audit.note_result_download(caller, result.run_id, "result")
    return Download.of(file, f"run-{run_id}.zip", caller, plan, task)


class _Archive(Task):
    activity = "Packing the archive"

    run: records.Run
    methods: records.Methods
    results: list[tuple[StoredResult, list[str]]]
    """The run's own and then the earlier ones, each with the tables that are withheld."""
    packed: dict[str, StoredDataset]
    joined: StoredDataset | None
    """The file whose columns follow ours."""
    format: TableFormat

    @property
    def queue(self) -> Queue:
        writing = sum(self.run.table_sizes.values()) / ROWS_WRITTEN_A_SECOND[self.format]
        size = sum(dataset.size for dataset in (*self.packed.values(), self.joined) if dataset)
        return queue_for(writing + size / BYTES_READ_A_SECOND) or "short"  # for it has figures

    def write(self, lab: Lab, path: Path) -> None:
        run, scratch = self.run, path.parent
        paths = {
            slot: f"inputs/{slot}/{bundle.as_file_name(file.name)}"
            for slot, file in run.files.items()
        }
        members = {paths[slot]: source(lab.storage, it).path for slot, it in self.packed.items()}

        def shown(result: StoredResult, withheld: list[str]) -> Path:
            stored, copy = result.saved(lab.storage).folder, scratch / str(result.run_id)
            return copy_with_tables_emptied(stored, copy, withheld) if withheld else stored

        (folder := scratch / "bundle").mkdir()
        own, *earlier = self.results
        saved = SavedResult(shown(*own))
        data = as_it_was_read(lab, self.joined, run.kind, run.parameters) if self.joined else None
        members |= bundle.files_under(saved.folder, f"{bundle.EXACT_COPY}/")
        bundle.write_readable(
            folder, kind_named(run.kind), saved, table_format=self.format, data=data
        )
        methods = Writeup(self.methods.paragraph, tuple(self.methods.references))
        add_manuscripts(folder, kind_named(run.kind), saved.open(), methods)
        for table in run.withheld_tables:
            (folder / f"{table}.{self.format}").unlink()
        written = sorted([bundle.EXACT_COPY, *bundle.files_under(folder)])
        _write_json(folder / bundle.RECORD, run.model_dump(mode="json") | {"written": written})
        if run.prior:
            _write_json(folder / _PRIOR, run.prior.model_dump(mode="json"))
        for result, withheld in earlier:
            place = _earlier_folder(result.run_id)
            record = {"id": result.run_id, "name": result.name, "kind": result.kind}
            _write_json(folder / place / bundle.RECORD, record | {"written": [bundle.EXACT_COPY]})
            members |= bundle.files_under(shown(result, withheld), f"{place}/{bundle.EXACT_COPY}/")
        is_whole = members.keys() >= {*paths.values()} and len(earlier) == len({*run.earlier})
        text = _read_me(run, self.methods, paths, self.format, is_whole=is_whole)
        (folder / "README.txt").write_text(text, "utf-8")
        bundle.pack(members | bundle.files_under(folder), path)


def _read_me(
    run: records.Run,
    methods: records.Methods,
    paths: Mapping[str, str],
    table_format: TableFormat,
    *,
    is_whole: bool,
) -> str:
    earlier = [_earlier_folder(run_id) for run_id in run.earlier]
    kind = kind_named(run.kind)
    command = recipes.local_command(kind, run, files=paths, prior=_PRIOR, earlier=earlier)
    software = ", ".join(f"{name} {version}" for name, version in run.software.items())
    lacking = "" if is_whole else " Some inputs are not in this archive, and must be added first."
    return bundle.read_me(
        f"{run.name}, version {run.version}\nRun {run.id} of {run.kind} in the study {run.study}, "
        f"submitted by {run.author} on {run.created_at:%Y-%m-%d} (UTC)",
        {
            "Result": [run.headline or "", *(f"Note: {note}" for note in _notes(run))],
            "Methods": [methods.paragraph],
            "References": methods.references,
            "Files": [_CONTENTS.format(format=table_format)],
            "Computing it again": [f"In this folder, with {software}.{lacking}", f"  {command}"],
        },
    )


def _notes(run: records.Run) -> Iterator[str]:
    yield from run.warnings
    for file in run.files.values():
        if file.erased_at:
            erased = f"{file.reference} was erased on {file.erased_at:%Y-%m-%d}"
            yield f"{erased}, and with it the rows of any table that quoted it."
    if not any(file.erased_at for file in run.files.values()):
        yield from run.erasures
    for table in run.withheld_tables:
        yield f"The rows of the table {table} are left out: they quote data that is not shared."


def _earlier_folder(run_id: int) -> str:
    return f"inputs/run-{run_id}"


def _write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1), "utf-8")
