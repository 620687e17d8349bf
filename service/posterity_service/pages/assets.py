"""Scripts, styles and pictures. Their address changes whenever they do, so browsers keep them."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from flask import Blueprint, Flask, request, url_for
from flask_bootstrap import Bootstrap5

KEPT_FOR_GOOD = "private, max-age=31536000, immutable"


def serve(app: Flask) -> None:
    app.static_url_path = folder()  # Bootstrap-Flask builds its own path on this
    app.config["BOOTSTRAP_SERVE_LOCAL"] = True
    Bootstrap5(app)
    theme = Blueprint("theme", __name__, "static", folder(), template_folder="templates")
    app.register_blueprint(theme)


@cache
def folder() -> str:
    """Return the address that they lie under. Scripts import each other, so it is one for all."""
    digest = hashlib.sha256(version("bootstrap-flask").encode())
    for file in sorted(Path(__file__).with_name("static").iterdir()):
        digest.update(file.name.encode() + file.read_bytes())
    return f"/static/{digest.hexdigest()[:12]}"


def address(name: str) -> str:
    return url_for("theme.static", filename=name)


def is_asked_for() -> bool:
    """Return whether the request is for one of them."""
    return request.endpoint in ("theme.static", "bootstrap.static")
