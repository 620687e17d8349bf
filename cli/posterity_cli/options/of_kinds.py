"""A kind's options, made from its parameter model and its slots."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import click

from posterity.errors import InputError
from posterity.kinds import get_kind, kind_names
from posterity.options import Option, TestsParameters, options_of
from posterity_cli.loading import loading
from posterity_cli.options.arguments import one_file, run_id

if TYPE_CHECKING:
    from posterity.kind import Kind

_METAVARS = {"integer": "INTEGER", "number": "NUMBER", "array": "A,B", "object": "KEY=VALUE"}
_FILE_PREFIX = "file_"


@dataclass(frozen=True, kw_only=True)
class Request:
    """What was typed for a kind. Whatever was not is absent, so the kind's defaults apply."""

    parameters: dict[str, Any]
    typed_files: dict[str, tuple[str, ...]]
    priors: tuple[str, ...]
    earlier: tuple[str, ...]
    earlier_study: str | None
    earlier_tag: str | None

    @cached_property
    def files(self) -> dict[str, str]:
        """One path, or dataset's name, for each slot."""
        return {slot: one_file(texts) for slot, texts in self.typed_files.items()}

    def apart(self, each: str) -> tuple[list[str], "Request"]:
        """Return the main files of a batch, and the rest of the request."""
        if len(self.priors) > 1:
            raise InputError("With --each, give one --prior.")
        others = dict(self.typed_files)
        texts = others.pop("data", ())
        # For a run of each of their columns' values, several files are one table.
        tables = [[text] for text in texts] if each == "file" or not texts else [list(texts)]
        return [one_file(table) for table in tables], replace(self, typed_files=others)

    def keywords(self) -> dict[str, Any]:
        """Return the files and earlier runs as the client takes them."""
        return {
            "files": self.files,
            "earlier": [run_id(text) for text in self.earlier],
            "earlier_study": self.earlier_study,
            "earlier_tag": self.earlier_tag,
        }


def kind_command(
    kind: "Kind[Any]", act: Callable[..., Any], own_options: Sequence[click.Parameter] = ()
) -> click.Command:
    """Return a command that calls `act(request, **own_options)`."""
    own_names = [option.name or "" for option in own_options]

    def callback(**typed: Any) -> Any:
        own = {name: typed.pop(name) for name in own_names}
        try:
            return act(_request(kind, typed), **own)
        except InputError as error:
            raise _with_option_names(error, kind) from None

    common_first = sorted(options_of(kind.parameters).values(), key=lambda option: option.rare)
    options = [*_slot_options(kind), *map(_parameter_option, common_first), *own_options]
    return click.Command(kind.name, callback=callback, params=options, help=kind.question)


class KindGroup(click.Group):
    """A command that has a subcommand for each kind, and calls `act(kind, request, **options)`."""

    def __init__(
        self,
        name: str,
        act: Callable[..., None],
        own_options: Callable[["Kind[Any]"], Sequence[click.Parameter]],
    ) -> None:
        super().__init__(name, help=inspect.getdoc(act), subcommand_metavar="KIND [FILE] ...")
        self._act, self._own_options = act, own_options

    def list_commands(self, ctx: click.Context) -> list[str]:
        return kind_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        with loading():
            kind = get_kind(cmd_name)
        return kind_command(kind, partial(self._act, kind), self._own_options(kind))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds"):
            formatter.write_dl([(name, get_kind(name).question) for name in kind_names()])


def batch_options(kind: "Kind[Any]") -> list[click.Parameter]:
    """Return `--each`, if a kind reads a table."""
    if not any(slot.name == "data" for slot in kind.files):
        return []
    column = issubclass(kind.parameters, TestsParameters)
    return [
        click.Option(
            ["--each"],
            metavar="file|sheet" + "|COLUMN" * column,
            help=f"Make a run for each file or sheet{', or each value of a column' * column}.",
        )
    ]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _slot_options(kind: "Kind[Any]") -> list[click.Parameter]:
    options: list[click.Parameter] = []
    for slot in kind.files:
        name = _FILE_PREFIX + slot.name
        if slot.name == "data":
            metavar = "FILE..." if slot.required else "[FILE]..."
            help_text = f"{slot.help} Several files are one table, and - is standard input."
            options.append(click.Argument([name], nargs=-1, metavar=metavar, help=help_text))
        else:
            flags = [_flag(slot.name), name]
            options.append(click.Option(flags, multiple=True, metavar="FILE", help=slot.help))
    if kind.prior:
        more = "A stored prior is NAME, or NAME@VERSION. Repeat this to compare several."
        if "mixture" in kind.prior.forms:
            more = f"A folder that learn-prior --out wrote serves too. {more}"
        options.append(click.Option(["--prior"], multiple=True, help=f"{kind.prior.help} {more}"))
    if kind.earlier:
        where = "It is a run's id, or for `posterity run` also a folder written by --out."
        options.append(
            click.Option(
                ["--from", "earlier"],
                multiple=True,
                metavar="RUN",
                help=f"{kind.earlier.help} {where}",
            )
        )
        picks = "Builds on the latest result of each suitable analysis"
        options += [
            click.Option(["--from-study"], metavar="STUDY", help=f"{picks} in this study."),
            click.Option(["--from-tag"], metavar="TAG", help=f"{picks} in studies with this tag."),
        ]
    return options


def _parameter_option(option: Option) -> click.Option:
    """Return an option that passes its text on, so that the model alone judges it."""
    name, flag, help_text = option.name, _flag(option.name), option.help
    if option.type == "boolean":
        return click.Option([f"{flag}/--no-{flag[2:]}", name], default=None, help=help_text)
    if option.is_repeated:
        help_text += " May be repeated."
    if option.default not in (None, [], {}):
        parts = option.default if isinstance(option.default, list) else [option.default]
        help_text += f"  [default: {','.join(map(str, parts))}]"
    metavar = "|".join(map(str, option.choices)) or _METAVARS.get(option.type or "", "TEXT")
    # A second `--exclude` must add to the first, not silently replace it.
    is_list = option.type in ("array", "object")
    callback = _joined if is_list and not option.is_repeated else None
    return click.Option(
        [flag, name], multiple=is_list, callback=callback, metavar=metavar, help=help_text
    )


def _joined(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> str | None:
    return ",".join(texts) if texts else None


def _request(kind: "Kind[Any]", typed: dict[str, Any]) -> Request:
    given = {name: value for name, value in typed.items() if value not in (None, ())}
    files = {slot.name: given.get(_FILE_PREFIX + slot.name) for slot in kind.files}
    return Request(
        parameters={name: given[name] for name in kind.parameters.model_fields if name in given},
        typed_files={slot: texts for slot, texts in files.items() if texts},
        priors=given.get("prior", ()),
        earlier=tuple(dict.fromkeys(given.get("earlier", ()))),
        earlier_study=given.get("from_study"),
        earlier_tag=given.get("from_tag"),
    )


def _with_option_names(error: InputError, kind: "Kind[Any]") -> InputError:
    """Return an error that also names the option at fault, as it is typed."""
    field = (error.field or "").removeprefix("parameters.")
    if field not in kind.parameters.model_fields and field not in ("prior", "each"):
        return error
    reason = str(error).removeprefix(f"{field}: ")
    return InputError(f"{_flag(field)}: {reason}", field=field)
