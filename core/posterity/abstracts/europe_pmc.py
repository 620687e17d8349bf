"""The JSON of Europe PMC's search API, one result at a time."""

import io
from collections.abc import Iterator
from typing import Any

import ijson

from posterity.abstracts.record import Record, check_length, year_in
from posterity.errors import InputError
from posterity.tables import Source
from posterity.tables.limits import MOST_LINE_LENGTH, MOST_UNPACKED_BYTES, too_much_unpacked
from posterity.tables.source import unpacked

# One page or several, a list of pages, or a list of their results.
_RESULT_PLACES = {(), ("resultList", "result")}
_FIELDS = {
    ("pmid",): "pmid",
    ("doi",): "doi",
    ("pubYear",): "year",
    ("abstractText",): "abstract",
    ("journalInfo", "journal", "title"): "journal",
    ("source",): "source",
}
_FIELD_AT = {(*place, *keys): name for place in _RESULT_PLACES for keys, name in _FIELDS.items()}
_LAST_KEYS = {keys[-1] for keys in _FIELDS}
_CHUNK_LENGTH = 2**16
_DEEPEST = 50


def read_europe_pmc(source: Source, encoding: str) -> Iterator[Record]:
    """Yield the results of a search."""
    keys: list[str] = []  # the latest of each object that is open
    fields: dict[str, str] = {}
    for event, value in _events(source, encoding):
        if event == "map_key":
            keys[-1] = value
        elif event == "start_map":
            keys.append("")
            if len(keys) > _DEEPEST:
                raise InputError(f"{source.name} is nested deeper than the limit of {_DEEPEST}.")
        elif event == "end_map":
            keys.pop()
            if fields and tuple(keys) in _RESULT_PLACES:
                yield Record(
                    id=fields.get("pmid"),
                    abstract=fields.get("abstract", ""),
                    doi=fields.get("doi"),
                    journal=fields.get("journal"),
                    year=year_in(fields.get("year")),
                )
                fields = {}
        elif value and keys and keys[-1] in _LAST_KEYS and (name := _FIELD_AT.get(tuple(keys))):
            fields[name] = str(value)


def _events(source: Source, encoding: str) -> Iterator[tuple[str, Any]]:
    """Yield the parser's events.

    Its `items` would spell out the path of every value, and it rescans an unfinished string for
    each chunk. Either takes quadratic time on a file that is built for it.
    """
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
    unfinished = 0
    try:
        with unpacked(source) as stream, io.TextIOWrapper(stream, encoding) as text:
            while chunk := text.read(_CHUNK_LENGTH):
                parser.send(chunk.encode())
                unfinished = 0 if events else unfinished + len(chunk)
                check_length(source, "value", unfinished, MOST_LINE_LENGTH)
                if stream.tell() > MOST_UNPACKED_BYTES:
                    raise too_much_unpacked(source)
                yield from events
                events.clear()
        parser.close()
    except (ijson.JSONError, UnicodeError):
        message = f"{source.name} is damaged or cut short, and is not valid JSON. Export it again."
        raise InputError(message) from None
    yield from events
