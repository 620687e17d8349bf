"""The web application. A view reads its request, calls operations, and fills a template."""

from base64 import b64encode
from functools import partial

from flask import Flask, Response, render_template
from jinja2 import Environment

from posterity.columns import Log10
from posterity.notation import count_of, format_chance, format_percent
from posterity_service.pages import addresses, assets, guards
from posterity_service.pages.display import typesetting
from posterity_service.pages.forms import edits, uploads
from posterity_service.pages.views import (
    account,
    audit,
    calculator,
    comparing,
    datasets,
    erasing,
    history,
    home,
    people,
    priors,
    run_tables,
    runs,
    sharing,
    signing_in,
    studies,
    submit,
    tasks,
)
from posterity_service.waiting import is_navigation
from posterity_store.columns import now
from posterity_store.settings import Settings

_VIEWS = (
    *(signing_in, account, people, audit),
    *(home, calculator, submit, runs, run_tables, priors, tasks),
    *(studies, sharing, datasets, erasing, history, comparing),
)


def add_pages(app: Flask, settings: Settings) -> None:
    app.request_class = uploads.FormRequest
    assets.serve(app)
    app.url_map.converters["id"] = addresses.IdConverter
    _set_up_templates(app.jinja_env)
    guards.install(app, settings)
    app.after_request(_error_as_page)
    for views in _VIEWS:
        app.register_blueprint(views.pages)


def _error_as_page(response: Response) -> Response:
    """Redraw the API's JSON error for a reader, so that both get the same status and words."""
    is_for_a_reader = not guards.is_for_a_program() or is_navigation()
    if response.status_code >= 400 and response.is_json and is_for_a_reader:
        message, status = response.get_json()["error"]["message"], response.status_code
        response.set_data(render_template("error.html", message=message, status=status))
        response.mimetype = "text/html"
    return response


def _set_up_templates(templates: Environment) -> None:
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.globals |= {"api": addresses.api, "asset": assets.address, "here": addresses.here}
    templates.globals["editing"] = edits.editing
    templates.tests["past"] = lambda moment: moment <= now()
    templates.filters |= {
        "ago": typesetting.ago,
        "chance": format_chance,
        "count_of": count_of,
        "duration": typesetting.duration,
        "embedded": _embedded,
        "from_log10": partial(typesetting.value, column=Log10()),
        "percent": format_percent,
        "prose": typesetting.prose,
        "upper_first": typesetting.upper_first,
        "value": typesetting.value,
    }


def _embedded(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
