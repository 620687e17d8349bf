"""The options that say where a command's answer goes."""

from pathlib import Path

import click


def _made_now(ctx: click.Context, option: click.Parameter, folder: Path | None) -> Path | None:
    # Before the work, so that an hour's result is not lost to a folder that cannot be made.
    if folder is not None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(f"{folder} cannot be made: {error.strerror}.") from None
    return folder


JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object, in full.")
OUT = click.Option(
    ["--out"],
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    callback=_made_now,
    metavar="DIR",
    help="Write the tables and figures to this folder.",
)
FORMAT = click.Option(
    ["--format", "table_format"],
    type=click.Choice(["csv", "tsv", "parquet", "xlsx"]),
    default="csv",
    show_default=True,
    help="The format of the tables that are written.",
)
CHECK = click.Option(
    ["--check"], is_flag=True, help="Only show how the input is understood, and compute nothing."
)
DETAILS = click.Option(
    ["--details"], is_flag=True, help="Also print every table, and the sampler's diagnostics."
)
WAIT = click.Option(["--wait"], is_flag=True, help="Wait for the result. --out implies it.")
FOR_A_STORED_RUN: list[click.Parameter] = [WAIT, JSON, OUT, FORMAT]
