"""What commands print. Users' text is never read as markup, and cannot steer the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 10_000


def say(text: str) -> None:
    print(_inert(text), flush=True)


def warn(text: str) -> None:
    _console(stderr=True).print(_inert(text), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("-" if value is None else _inert(str(value)) for value in row))
    console = _console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(table)


def progress_bar() -> Progress:
    console = _console(stderr=True)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def _inert(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
