"""The options of the commands that read files of scans."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from app.cli.shared_options import with_options
from app.formats.options import ImportOptions, Part
from hereabouts.cli.places import At, InZone
from hereabouts.wire.typed import typed_place

# Those that are not about scans.
_TABLE_OPTIONS = ("floor", "column", "decimal_comma", "encoding", "sheet", "scale")


def _settling(help_text: str, metavar: str | None = None) -> object:
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel="Where a file is ambiguous")


def _in_a_log(help_text: str, metavar: str | None, *names: str) -> object:
    return typer.Option(*names, help=help_text, metavar=metavar, rich_help_panel="In a log of receivers")


@contextmanager
def _reading(
    at: At = None,
    zone: InZone = None,
    device: Annotated[str | None, typer.Option(help="The sender of the scans that name none.")] = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Read scans that name no place.")] = False,
    floor: Annotated[int | None, typer.Option(help="The floor of the places that name none.")] = None,
    survey: Annotated[bool, typer.Option("--survey", help="Place a walk log's scans between its waypoints.")] = False,
    bluetooth: Annotated[bool, typer.Option("--bluetooth", help="A table's transmitters are beacons.")] = False,
    tag: Annotated[list[str] | None, _in_a_log("Read it, though it is not enrolled.", "[NAME=]ADDRESS")] = None,
    wifi_tags: Annotated[bool, _in_a_log("The receivers heard Wi-Fi, and not Bluetooth.", None, "--wifi-tags")] = False,
    column: Annotated[list[str] | None, _settling("What a column holds: zone=Raum, ignore=z.", "ROLE=NAME")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, _settling("How to read 01/02/2024.")] = None,
    time_zone: Annotated[str | None, _settling("Of times that name none, such as Europe/Madrid. Else UTC.")] = None,
    decimal_comma: Annotated[bool, _settling("Read 1,234 as a fraction.")] = False,
    not_heard: Annotated[float | None, _settling("The level that stands for not heard.")] = None,
    encoding: Annotated[
        str | None, _settling("For text that is neither Unicode nor Western European, such as cp1250.")
    ] = None,
    sheet: Annotated[str | None, _settling("Of a workbook that has several.", "NAME")] = None,
    scale: Annotated[float | None, _settling("Of one unit of x and y, such as a grid step.", "METRES")] = None,
    part: Annotated[Part | None, _settling("Of a data set that comes with test scans.")] = None,
) -> Iterator[tuple[ImportOptions]]:
    options = ImportOptions(
        at=typed_place(at, zone),
        device=device,
        unlabelled=unlabelled,
        floor=floor,
        survey=survey,
        bluetooth=bluetooth,
        tags=tag or (),
        wifi_tags=wifi_tags,
        columns=column or (),
        date_order=date_order,
        time_zone=time_zone,
        decimal_comma=decimal_comma,
        not_heard=not_heard,
        encoding=encoding,
        sheet=sheet,
        scale=scale,
        part=part,
    )
    yield (options,)


reads_files = with_options(_reading, arguments=1)
reads_tables = with_options(_reading, arguments=1, only=_TABLE_OPTIONS)
