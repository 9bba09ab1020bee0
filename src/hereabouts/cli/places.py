"""The options that say where scans were taken."""

from typing import Annotated

import typer

At = Annotated[str | None, typer.Option(metavar="X,Y[,FLOOR]", help="Where the scans were taken, in metres.")]
InZone = Annotated[str | None, typer.Option("--zone", help="The room or zone in which the scans were taken.")]
