"""Routes for what runs have found."""

from flask import Response

from posterity.drawing import MEDIA_TYPES, FigureFormat
from posterity_client.records import Methods, Recipe, Rows
from posterity_service.api.routing import (
    IdPath,
    answer,
    file_content,
    guarded_routes,
    send_download,
)
from posterity_service.context import caller
from posterity_service.operations.requests import Line, Request
from posterity_service.operations.results import downloads, exporting, figures, manuscripts, results
from posterity_service.operations.results.downloads import TableDownload
from posterity_service.operations.results.exporting import Export
from posterity_service.operations.results.manuscripts import ManuscriptDownload
from posterity_service.operations.results.results import RowRange
from posterity_service.waiting import prefers_async

api = guarded_routes("results")


class PartPath(IdPath):
    name: Line


class FigureQuery(Request):
    format: FigureFormat = "svg"


@api.get("/runs/<id>/tables/<name>", responses={200: Rows})
def read_rows(path: PartPath, query: RowRange) -> Response:
    """Page through one of a result's tables."""
    return answer(results.read_rows(caller(), path.id, path.name, query))


@api.get("/runs/<id>/tables/<name>/file", responses={200: file_content()})
def download_table(path: PartPath, query: TableDownload) -> Response:
    """Download a table's rows for a spreadsheet or R, with your own columns beside them."""
    return send_download(downloads.download_table(caller(), path.id, path.name, query))


@api.get("/runs/<id>/tables/<name>/parquet", responses={200: file_content()})
def download_stored_table(path: PartPath) -> Response:
    """Download the whole of a table, exactly as it is stored."""
    return send_download(downloads.download_stored_table(caller(), path.id, path.name))


@api.get("/runs/<id>/attachments", responses={200: file_content()})
def download_attachments(path: IdPath) -> Response:
    """Download the arrays that later analyses build on, as NumPy's .npz."""
    return send_download(downloads.download_attachments(caller(), path.id))


@api.get("/runs/<id>/figures/<name>", responses={200: file_content(*MEDIA_TYPES.values())})
def draw_figure(path: PartPath, query: FigureQuery) -> Response:
    """Draw one of a result's figures."""
    file = figures.draw_figure(caller(comes_back=prefers_async()), path.id, path.name, query.format)
    return Response(file, mimetype=MEDIA_TYPES[query.format])


@api.get("/runs/<id>/methods", responses={200: Methods})
def get_methods(path: IdPath) -> Response:
    """Get a paragraph for a paper's methods section, and the references that it cites."""
    return answer(results.methods(caller(), path.id))


@api.get("/runs/<id>/manuscript", responses={200: file_content()})
def download_manuscript(path: IdPath, query: ManuscriptDownload) -> Response:
    """Download a journal's tables, figures and methods paragraph, for Word or Excel."""
    return send_download(manuscripts.download_manuscript(caller(), path.id, query))


@api.get("/runs/<id>/recipe", responses={200: Recipe})
def get_recipe(path: IdPath) -> Response:
    """Get a run's request as a shell command and as Python."""
    return answer(results.recipe(caller(), path.id))


@api.get("/runs/<id>/export", responses={200: file_content()})
def export_run(path: IdPath, query: Export) -> Response:
    """Download a run as a zip archive: inputs, settings, tables, figures and methods."""
    return send_download(exporting.export_run(caller(), path.id, query))
