"""The data that a release wrote, kept so that every later release is tried on it.

Each archive in `formats/` is made once by `python -m tests.release.freeze`, and never again:

    home/            a stopped server's data folder, on SQLite
    backup/          what `posterity admin backup` wrote
    postgresql.sql   the same lab in PostgreSQL, as pg_dump wrote it
    files/           that database's storage
    answers.json     what the API then answered to each person
"""

import hashlib
from contextlib import closing
from pathlib import Path

import httpx
from lxml import html

ARCHIVES = Path(__file__).with_name("formats")
FORMATS = sorted(archive.name.partition(".")[0] for archive in ARCHIVES.glob("*.tar.xz"))
PASSWORD = "kept for the tests"
"""The analyst's. Each person's token is their name."""


def answer(http, path):
    """Return the JSON at a path, or the checksum of a file."""
    response = http.get(path)
    if response.is_error:
        return response.status_code
    if response.headers["Content-Type"] == "application/json":
        return response.json()
    return hashlib.sha256(response.content).hexdigest()


def browser(server):
    return closing(httpx.Client(base_url=server.url, trust_env=False, timeout=60))


def send_form(pages, path, **fields):
    token = html.fromstring(pages.get(path).text).xpath("//input[@name='csrf_token']/@value")[0]
    return pages.post(path, data=fields | {"csrf_token": token})
