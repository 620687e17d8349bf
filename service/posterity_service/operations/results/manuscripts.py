"""A run's journal tables, figures and methods paragraph, as a file for Word or Excel."""

from pathlib import Path

from sqlalchemy.orm import Session

from posterity.saved.manuscript import ManuscriptFormat, write_manuscript
from posterity.saved.writeup import Writeup
from posterity_service.operations.errors import NotFoundError
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.requests import Request
from posterity_service.operations.runs.runs import succeeded_run
from posterity_service.operations.studies import audit
from posterity_service.operations.tasks.asking import Download, file_from
from posterity_service.operations.tasks.task import Task
from posterity_store.inputs import StoredResult
from posterity_store.models.queue import Queue


class ManuscriptDownload(Request):
    format: ManuscriptFormat = "docx"


def download_manuscript(caller: Caller, run_id: int, wanted: ManuscriptDownload) -> Download:
    def plan(session: Session) -> _ManuscriptFile:
        run = succeeded_run(session, caller.access, run_id)
        return _ManuscriptFile.model_validate(
            {"result": StoredResult.of(run), "methods": run.methods, "format": wanted.format}
        )

    task, file = file_from(caller, plan)
    audit.note_result_download(caller, run_id, "manuscript")
    return Download.of(file, f"run-{run_id}-manuscript.{wanted.format}", caller, plan, task)


class _ManuscriptFile(Task):
    activity = "Setting the tables"

    result: StoredResult
    methods: Writeup
    format: ManuscriptFormat

    @property
    def queue(self) -> Queue:
        return "short"  # for it has figures

    def write(self, lab: Lab, path: Path) -> None:
        kind, result = kind_named(self.result.kind), self.result.saved(lab.storage).open()
        if not write_manuscript(path, self.format, kind, result, self.methods):
            advice = " Rerun it to get them." if kind.manuscript else ""
            raise NotFoundError(f"Run {self.result.run_id} has no tables for a journal.{advice}")
