"""`posterity export`: a run as a bundle that explains itself."""

import tempfile
import zipfile
from pathlib import Path
from typing import Any

import click

from posterity.errors import InputError
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import say


@click.command("export", params=[output.FORMAT, output.JSON])
@click.argument("run_id", metavar="ID", type=int)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE.zip|DIR",
    help="A new archive, or an empty folder to unpack it in.  [default: run-ID.zip]",
)
@click.option("--no-data", is_flag=True, help="Leave out the datasets, and their columns.")
def command(run_id: int, out: Path | None, no_data: bool, as_json: bool, **options: Any) -> None:
    """Write a run's inputs, settings, tables, figures and methods paragraph as one bundle."""
    out = out or Path(f"run-{run_id}.zip")
    is_archive = out.suffix.lower() == ".zip"
    if out.exists() and (is_archive or not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. Name another with --out.")
    options |= {"inputs": not no_data, "own_columns": not no_data}
    out.parent.mkdir(parents=True, exist_ok=True)
    with connect() as client, tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        archive = client.export(run_id, out if is_archive else Path(scratch) / "run.zip", **options)
        with zipfile.ZipFile(archive) as packed:
            files = packed.namelist()
            if not is_archive:
                packed.extractall(out)
    if as_json:
        print_listing({}, summary={"path": str(out), "files": files})
    else:
        say(f"Wrote {out}. Its README.txt has the methods, and how to compute the run again.")
