"""MkDocs' hook: writes the reference from the code, under each page's own introduction."""

import html
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import click
from mkdocs.structure.pages import Page
from pydantic import ByteSize
from pydantic.fields import FieldInfo

import posterity
import posterity_client
from posterity.kinds import kind_names
from posterity_cli.main import main
from posterity_service.api import ROUTES
from posterity_service.api.description import DescribedApp
from posterity_store.settings import Settings

Blocks = Iterator[str]
Schema = Mapping[str, Any]


def on_page_markdown(markdown: str, *, page: Page, **_: object) -> str:
    write = PAGES.get(page.file.src_uri)
    return "\n\n".join([markdown, *write()]) if write else markdown


def kinds() -> Blocks:
    for name, context in _subcommands(_subcommands(_root())["run"]).items():
        yield f"## {name}"
        yield _prose(context.command.help)
        yield _options(_own_options(context))


def commands() -> Blocks:
    for context in _subcommands(_root()).values():
        yield from _command(context, level=2)


def api() -> Blocks:
    app = DescribedApp()
    for routes in ROUTES:
        app.register_api(routes)
    groups = defaultdict(list)
    for path, methods in app.api_doc["paths"].items():
        for method, route in methods.items():
            groups[route["tags"][0]] += _route(f"{method.upper()} {path}", route)
    for group, blocks in groups.items():
        yield from [f"## {group.capitalize()}", *blocks]
    yield "## Objects"
    for name, schema in sorted(app.api_doc["components"]["schemas"].items()):
        if not name.startswith("Page_") and name.partition(".")[0] not in kind_names():
            yield from _object(name, schema)


def settings() -> Blocks:
    rows = (
        (f"`POSTERITY_{name.upper()}`", _default(field), _prose(field.description))
        for name, field in Settings.model_fields.items()
    )
    yield _table(("Variable", "Default", "Meaning"), rows)


def names_in(package: ModuleType) -> Blocks:
    """Hand each public function and class to mkdocstrings."""
    public = {name: getattr(package, name) for name in sorted(package.__all__)}
    for heading, belongs in [("Functions", inspect.isroutine), ("Classes", inspect.isclass)]:
        homes = [f"::: {it.__module__}.{name}" for name, it in public.items() if belongs(it)]
        yield from [f"## {heading}", *homes] if homes else []


PAGES: dict[str, Callable[[], Blocks]] = {
    "reference/kinds.md": kinds,
    "reference/commands.md": commands,
    "reference/library.md": lambda: names_in(posterity),
    "reference/client.md": lambda: names_in(posterity_client),
    "reference/api.md": api,
    "reference/settings.md": settings,
}


def _root() -> click.Context:
    return click.Context(main, info_name="posterity")


def _subcommands(parent: click.Context) -> dict[str, click.Context]:
    group = parent.command
    return {
        name: click.Context(command, parent, name)
        for name in (group.list_commands(parent) if isinstance(group, click.Group) else [])
        if (command := group.get_command(parent, name))
    }


def _command(context: click.Context, level: int) -> Blocks:
    children = _subcommands(context)
    takes_a_kind = list(children) == kind_names()
    yield f"{'#' * level} {context.command_path.removeprefix('posterity ')}"
    yield _prose(inspect.cleandoc(context.command.help or ""))
    if takes_a_kind or not children:
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        yield f"```text\n{usage}\n```"
    if takes_a_kind:
        yield "It takes [the kind's options](kinds.md), and these."
        yield _options(_added_options(children))
    else:
        yield _options(_help(context))
        for child in children.values():
            yield from _command(child, level + 1)


def _help(context: click.Context) -> dict[str, str]:
    """Return what `--help` says of each option and argument."""
    return dict(filter(None, (each.get_help_record(context) for each in context.command.params)))


def _own_options(kind: click.Context) -> dict[str, str]:
    """Return a kind's options under `run`, less those that every kind has there."""
    assert kind.parent
    helps = (set(_help(other).items()) for other in _subcommands(kind.parent).values())
    common = set.intersection(*helps)
    return dict(option for option in _help(kind).items() if option not in common)


def _added_options(by_kind: Mapping[str, click.Context]) -> dict[str, str]:
    """Return the options that a command adds to the kinds' own."""
    under_run, added = _subcommands(_subcommands(_root())["run"]), {}
    for name, context in by_kind.items():
        own = _own_options(under_run[name])
        added |= {flags: text for flags, text in _help(context).items() if flags not in own}
    return added


def _options(helps: Mapping[str, str]) -> str:
    rows = ((_flags(flags), _prose(text)) for flags, text in helps.items() if text)
    return _table(("Option", "Meaning"), rows)


def _flags(text: str) -> str:
    """Set each word apart, so that a long list of choices can wrap between them."""
    return re.sub(r"[^ |]+", r"`\g<0>`", re.sub(r"[\[\]]|/ |,(?= )", "", text)).replace("|", " or ")


def _route(title: str, route: Schema) -> Blocks:
    yield f"### `{title.replace('/api/v1', '')}`"
    yield _prose(route.get("summary")) + " " + _prose(route.get("description"))
    exchange = [f"Send {_content(route['requestBody'])}."] if "requestBody" in route else []
    exchange += [
        f"Answers {status} with {_content(answer)}."
        for status, answer in route["responses"].items()
        if status.startswith("2")
    ]
    yield " ".join(exchange)
    rows = (
        (*_field(it["name"], it["schema"] | it, it.get("required", False)), it["in"])
        for it in route.get("parameters", [])
    )
    yield _table(("Parameter", "Type", "Meaning", "In"), rows)


def _content(body: Schema) -> str:
    forms = [
        _type(content["schema"]) if media == "application/json" else f"`{media}`"
        for media, content in body.get("content", {}).items()
    ]
    return " or ".join(forms) or "no body"


def _object(name: str, schema: Schema) -> Blocks:
    yield f"### {name} {{ #object-{name} }}"
    yield _prose(schema.get("description"))
    rows = (
        _field(field, shape, field in schema.get("required", []))
        for field, shape in schema.get("properties", {}).items()
    )
    yield _table(("Field", "Type", "Meaning"), rows)


def _field(name: str, schema: Schema, is_required: bool) -> tuple[str, str, str]:
    meaning = _prose(schema.get("description"))
    if schema.get("default") not in (None, "", [], {}):
        meaning += f" Default: `{json.dumps(schema['default'])}`."
    return f"**`{name}`**" if is_required else f"`{name}`", _type(schema), meaning


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return _link(reference.rpartition("/")[2])
        case {"anyOf": choices} | {"oneOf": choices}:
            return " or ".join(map(_type, choices))
        case {"const": value}:
            return f"`{value}`"
        case {"enum": values}:
            return ", ".join(f"`{value}`" for value in values)
        case {"items": {} as items}:
            return f"list of {_type(items)}"
        case {"additionalProperties": {} as values}:
            return f"map to {_type(values)}"
    return str(schema.get("format") or schema.get("type", "any"))


def _link(name: str) -> str:
    if page := re.fullmatch(r"Page_(\w+)_", name):
        return f"a page of {'strings' if page[1] == 'str' else _link(page[1])}"
    if (kind := name.partition(".")[0]) in kind_names():
        return f"[{kind}'s options](kinds.md#{kind})"
    return f"[{name}](#object-{name})"


def _default(setting: FieldInfo) -> str:
    default = None if setting.default_factory else setting.default  # a factory's is this machine's
    if isinstance(default, ByteSize):
        spellings = default.human_readable(), default.human_readable(decimal=True)
        default = min((text.replace(".0", "") for text in spellings), key=len)
    return f"`{default}`" if default else ""


def _prose(text: str | None) -> str:
    """Return help as Markdown. Its `code` is kept, and all else stays text."""
    parts = re.split(r"(`[^`]*`)", (text or "").replace("\b\n", ""))
    for index in range(0, len(parts), 2):
        parts[index] = re.sub(r"([*_|\[\]])", r"\\\1", html.escape(parts[index], quote=False))
    return "".join(parts)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [[" ".join(cell.split()) for cell in row] for row in rows]
    lines = (f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])
    return "\n".join(lines) if body else ""
