"""`hereabouts evaluate`."""

import tempfile
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import msgspec
import typer

from app.cli.file_options import reads_files
from app.formats.options import ImportOptions
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, progress_bar, say, show_table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.methods import MethodName
from hereabouts.wire.sites import Frame, GeoOrigin, SiteSettings

if TYPE_CHECKING:
    from app.positioning.survey import Entry, Survey

# Each step calibrates every method once, so the time grows with the steps and not with the history's length.
DEFAULT_STEPS, MAX_STEPS = 5, 120
_REPORTS_PER_UPDATE = 500

Method = StrEnum("Method", get_args(MethodName))  # type: ignore[misc]


@reads_files
def evaluate(
    options: ImportOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Anything that `import` reads. Else the site.")
    ] = None,
    site: SiteOption = None,
    method: Annotated[list[Method] | None, typer.Option(help="Try only this one. May be repeated.")] = None,
    steps: Annotated[int, typer.Option(min=1, max=MAX_STEPS, help="How often to recalibrate.")] = DEFAULT_STEPS,
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="Try another size of cell.")] = None,
    plots: Annotated[Path, typer.Option(metavar="FOLDER", file_okay=False, help="For the plots.")] = Path("evaluation"),
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Replay a site's history, or some files, and show how far off each method would have been. Nothing is stored."""
    try:
        settings = msgspec.convert({} if cell_size is None else {"cell_size_m": cell_size}, SiteSettings)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"--cell-size is out of range: {error}") from None
    if paths:
        history = _gathered(_read(paths, options))
    else:
        with connect(url, key, data_dir) as client, tempfile.TemporaryDirectory() as scratch:
            settings = info = client.site(chosen_site(client, site))
            if not info.reports:
                raise InvalidInputError(f"site {info.id} has no reports yet: `hereabouts import FILE` adds some")
            with (export := Path(scratch) / "export.ndjson").open("wb") as file:
                file.writelines(client.export(info.id))
            history = _gathered(_read([export], ImportOptions(), f"Site {info.id}"))
    methods = dict.fromkeys(each.value for each in method or Method)
    _replay(history, cell_size or settings.cell_size_m, steps, list(methods), plots)


def _read(paths: list[Path], options: ImportOptions, title: str | None = None) -> Iterator["Entry"]:
    """The first file that gives an origin or zones sets them for the others."""
    from app.formats.importing import read_path
    from workers.training.evaluation.history import entries

    frame = None
    for path in paths:
        try:
            imported = read_path(path, options)
            say(f"{title or path}: {imported.description}")
            frame = frame or imported.frame or (Frame(origin=GeoOrigin(*imported.origin)) if imported.origin else None)
            if imported.frame not in (None, frame):
                raise InvalidInputError("its origin or zones differ from those of an earlier file: evaluate it alone")
            yield from entries(imported.items, frame or Frame(), imported.notes)
        except InvalidInputError as error:
            raise InvalidInputError(f"{title or path}: {error}") from None
        for note in imported.notes:
            say(f"  {note}")


def _gathered(entries: Iterable["Entry"]) -> "Survey":
    from app.positioning.survey import Survey

    def watched() -> Iterator["Entry"]:
        for count, entry in enumerate(entries):
            if count % _REPORTS_PER_UPDATE == 0:
                bar.update(task, description=f"{count:,} reports read")
            yield entry

    with progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        return Survey.of(watched())


def _replay(history: "Survey", cell_size_m: float, steps: int, methods: list[str], plots: Path) -> None:
    from app.positioning.geometry import Geometry
    from workers.training.evaluation.plan import make_plan
    from workers.training.evaluation.plots import draw
    from workers.training.evaluation.replay import replay
    from workers.training.evaluation.results import table

    plan = make_plan(history, cell_size_m, steps)
    asked = counted(sum(len(step.asked) for step in plan.steps), "scan")
    if plan.forward:
        how = f"Replaying {counted(len(history), 'report')} in {counted(len(plan.steps), 'step')}: each calibrates"
        say(f"{how} on the past and is tested on what came next, {asked} in all.")
    else:
        say(f"These {counted(len(history), 'report')} are one survey, with too few later visits to replay it in time.")
        say(f"Holding out whole visits instead, {asked} in {counted(len(plan.steps), 'fold')}. Drift does not show.")
    with progress_bar() as bar:
        task = bar.add_task("calibrating", total=1)
        results = replay(
            history,
            Geometry(cell_size_m),
            plan,
            methods,
            lambda done, text: bar.update(task, completed=done, description=text),
        )
    show_table(*table(results))
    calibrated_s = [history.time_s[step.asked].min() for step in plan.steps if plan.forward]
    for path in draw(results, plots, calibrated_s):
        say(f"Wrote {path}")
