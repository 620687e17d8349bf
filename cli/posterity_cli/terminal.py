"""Writing to a terminal or a pipe. Users' text is never read as markup or control codes."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

_GAP = 2
_NARROWEST_TEXT, _LONGEST_WHOLE_WORD, _WIDEST_TEXT = 10, 20, 60
if TYPE_CHECKING:
    from posterity.stages import OnProgress

_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 1_000


@dataclass(frozen=True)
class Column:
    """Fitted to the terminal, which would otherwise break its lines in mid-number."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool

    @property
    def least(self) -> int:
        """Its width with the heading and any text wrapped. A number is never wrapped."""
        if self.is_numeric:
            return self.snug
        word = min(_widest(" ".join(self.cells).split()), _LONGEST_WHOLE_WORD)
        return min(self.snug, max(word, _NARROWEST_TEXT, _widest(self.heading.split())))

    @property
    def snug(self) -> int:
        """Its width with only the heading wrapped."""
        return max(min(_widest(self.cells), _WIDEST_TEXT), _widest(self.heading.split()), 1)

    @property
    def most(self) -> int:
        return max(self.snug, min(cell_len(self.heading), _WIDEST_TEXT))


def blocks(columns: Sequence[Column], room: int, *, n_keys: int) -> Iterator[list[Column]]:
    """Yield as few tables as will fit. Each begins with the columns that identify a row."""
    keys, block = list(columns[:n_keys]), list(columns[:n_keys])
    for group in _kept_together(columns[n_keys:]):
        if len(block) > n_keys and _span([column.least for column in block + group]) > room:
            yield block
            block = list(keys)
        block += group
    yield block


def widths(columns: Sequence[Column], room: int) -> list[int]:
    """Return each column's width. Spare room goes to cells before headings, narrowest first."""
    given = [column.least for column in columns]
    for wanted in ([column.snug for column in columns], [column.most for column in columns]):
        while _span(given) < room and (short := [i for i, w in enumerate(wanted) if given[i] < w]):
            given[min(short, key=given.__getitem__)] += 1
    return given


def _kept_together(columns: Sequence[Column]) -> list[list[Column]]:
    groups: list[list[Column]] = []
    for column in columns:
        if groups and column.heading == "to":  # an interval's upper end means nothing alone
            groups[-1].append(column)
        else:
            groups.append([column])
    return groups


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _widest(texts: Sequence[str]) -> int:
    return max(map(cell_len, texts), default=0)


def plain(text: str, style: str = "") -> Text:
    """Return text that a terminal only shows."""
    return Text(_CONTROL_CODES.sub(" ", text), style)


def say(text: str = "", style: str = "", *, aside: bool = False) -> None:
    """Print a paragraph. An aside goes to standard error, and so stays out of `--json`."""
    console = Console(stderr=aside)
    console.print(plain(text, style), soft_wrap=not console.is_terminal)


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    numeric: Sequence[bool] | None = None,
    title: str | None = None,
    n_keys: int = 1,
) -> None:
    """Print a table in which numbers are aligned, and are never cut or wrapped.

    One that is too wide goes on below, with its first `n_keys` columns again.
    """
    texts = [[plain(text).plain for text in row] for row in (headings, *rows)]
    columns = [
        Column(heading, cells, is_numeric=bool(numeric and numeric[index]))
        for index, (heading, *cells) in enumerate(zip(*texts, strict=True))
    ]
    if title:
        say(title, "bold")
    console = _console()
    for index, block in enumerate(blocks(columns, console.width, n_keys=n_keys)):
        if index:
            say()
        console.print(_table(block, console.width), crop=False)


def _table(columns: Sequence[Column], room: int) -> Table:
    # The box's own divider is one space of the gap between columns, and the padding the other.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column, width in zip(columns, widths(columns, room), strict=True):
        table.add_column(
            Text(column.heading),
            justify="right" if column.is_numeric else "left",
            overflow="fold",
            width=width,
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, row))
    return table


def print_fields(fields: Mapping[str, str]) -> None:
    """Print names and their values, one to a line."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in fields.items():
        grid.add_row(plain(name), plain(value))
    console = _console()
    with console.capture() as capture:
        console.print(grid)
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in capture.get().splitlines())


@contextmanager
def progress_bar() -> Iterator["OnProgress"]:
    """Show a bar on standard error while work goes on; in a log, a line for each new activity."""
    from rich import progress

    console = Console(stderr=True)
    if not console.is_terminal:
        last_activity = None

        def log(done: float, activity: str) -> None:
            nonlocal last_activity
            if activity != last_activity:
                last_activity = activity
                say(f"{done:4.0%} {activity}", aside=True)

        yield log
        return

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield lambda done, activity: bar.update(task, completed=done, description=activity)


def _console() -> Console:
    return Console() if sys.stdout.isatty() else Console(width=_PIPE_WIDTH)
