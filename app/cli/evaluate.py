"""`hereabouts evaluate`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from app.cli.file_options import reads_files
from app.cli.private_file import private_file
from app.formats.options import ImportOptions
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect
from hereabouts.cli.output import counted, progress_bar, say, show_table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.methods import MethodName
from hereabouts.wire.sites import CellSize, SiteSettings
from hereabouts.wire.typed import typed

if TYPE_CHECKING:
    from app.cli.history_files import HistoryFiles
    from app.positioning.geometry import Geometry
    from app.positioning.survey import Survey
    from workers.training.evaluation.results import Results

# Each step calibrates every method once, so the time grows with the steps and not with the history's length.
DEFAULT_STEPS, MAX_STEPS = 5, 120

Method = StrEnum("Method", get_args(MethodName))  # type: ignore[misc]


@reads_files
def evaluate(
    options: ImportOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Anything that `import` reads. Else the site.")
    ] = None,
    site: SiteOption = None,
    train: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Learn from this. May be repeated.")] = None,
    test: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Score on this. May be repeated.")] = None,
    equipment: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Where the hardware hangs. It spares --train.")
    ] = None,
    errors: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write each test row's error, as CSV.")
    ] = None,
    method: Annotated[list[Method] | None, typer.Option(help="Try only this one. May be repeated.")] = None,
    steps: Annotated[int, typer.Option(min=1, max=MAX_STEPS, help="How often to recalibrate.")] = DEFAULT_STEPS,
    cell_size: Annotated[float | None, typer.Option(metavar="METRES", help="Try another size of cell.")] = None,
    plots: Annotated[Path, typer.Option(metavar="FOLDER", file_okay=False, help="For the plots.")] = Path("evaluation"),
    url: Url = None,
    key: Key = None,
    data_dir: DataDir = None,
) -> None:
    """Show how far off each method is on a site's history, some files, or a given split. Nothing is stored."""
    from app.cli.equipment import read_listing
    from app.cli.history_files import HistoryFiles

    _check_split(paths, train, test, equipment, errors)
    methods: list[str] = list(dict.fromkeys(each.value for each in method or Method))
    if test and not (train or method):
        methods = ["auto"]  # with no report, the methods have nothing to differ in
    settings = (
        SiteSettings(cell_size_m=typed(cell_size, CellSize, "--cell-size")) if cell_size is not None else SiteSettings()
    )
    # The other options are about the scans' columns.
    plain = ImportOptions(
        floor=options.floor, decimal_comma=options.decimal_comma, encoding=options.encoding, scale=options.scale
    )
    listing = read_listing(equipment, plain) if equipment else None
    files = HistoryFiles(options if paths or test else ImportOptions(), listing)
    if test:
        results = _score_split(files, train or [], test, errors, settings.cell_size_m, methods)
        _show(results, plots, [])
        if errors:
            say(f"Wrote {errors}")
        return
    if paths:
        history = files.survey(paths)
    else:
        with connect(url, key, data_dir) as client, tempfile.TemporaryDirectory() as scratch:
            settings = info = client.site(chosen_site(client, site))
            if not info.reports:
                raise InvalidInputError(f"site {info.id} has no reports yet: `hereabouts import FILE` adds some")
            with (export := Path(scratch) / "export.ndjson").open("wb") as file:
                file.writelines(client.export(info.id))
            history = files.survey([export], f"Site {info.id}")
    _replay(history, files.geometry(cell_size or settings.cell_size_m), steps, methods, plots)


def _check_split(
    paths: list[Path] | None,
    train: list[Path] | None,
    test: list[Path] | None,
    equipment: Path | None,
    errors: Path | None,
) -> None:
    if bool(train) != bool(test) and not (test and equipment):
        raise InvalidInputError("--train and --test go together: give both, or --test with --equipment")
    if test and paths:
        raise InvalidInputError(f"{paths[0]} is neither --train nor --test: repeat the option before each file")
    if errors and not test:
        raise InvalidInputError("--errors lists the rows of a test file: give --train and --test as well")
    if errors and errors.resolve() in [
        path.resolve() for path in (*(train or ()), *(test or ()), *filter(None, [equipment]))
    ]:
        raise InvalidInputError(f"--errors would overwrite {errors}, which is to be read: name another file")


def _score_split(
    files: "HistoryFiles",
    train: list[Path],
    test: list[Path],
    errors: Path | None,
    cell_size_m: float,
    methods: list[str],
) -> dict[str, "Results"]:
    from workers.training.evaluation.error_file import error_file
    from workers.training.evaluation.results import scored
    from workers.training.evaluation.split import answer_split, copies

    # Opened first, so that a path which cannot be written does not cost the calibrations.
    with private_file(errors) if errors else nullcontext() as output:
        learned = files.survey(train)
        asked, rows = files.questions(test)
        geometry = files.geometry(cell_size_m)
        equipped = " and the equipment" if geometry.equipment else ""
        say(f"Learning from {counted(len(learned), 'report')}{equipped}, and testing on {counted(len(asked), 'scan')}.")
        if unfit := [row for row in rows if row.reason]:
            say(f"Not scored: {counted(len(unfit), 'test row')}, the first because {unfit[0].reason}.")
        if copied := copies(learned, asked):
            say(f"Test scans with the very readings of a training scan, which flatter every method: {copied:,}.")
        with _calibrating() as progress:
            answers = answer_split(learned, asked, geometry, methods, progress)
        if output:
            output.writelines(error_file(rows, asked, answers))
    return {name: scored(each, asked) for name, each in answers.items()}


def _replay(history: "Survey", geometry: "Geometry", steps: int, methods: list[str], plots: Path) -> None:
    from workers.training.evaluation.plan import make_plan
    from workers.training.evaluation.replay import replay

    plan = make_plan(history, geometry.cell_size_m, steps)
    asked = counted(sum(len(step.asked) for step in plan.steps), "scan")
    if plan.forward:
        how = f"Replaying {counted(len(history), 'report')} in {counted(len(plan.steps), 'step')}: each calibrates"
        say(f"{how} on the past and is tested on what came next, {asked} in all.")
    else:
        say(f"These {counted(len(history), 'report')} are one survey, with too few later visits to replay it in time.")
        say(f"Holding out whole visits instead, {asked} in {counted(len(plan.steps), 'fold')}. Drift does not show.")
    with _calibrating() as progress:
        results = replay(history, geometry, plan, methods, progress)
    _show(results, plots, [history.time_s[step.asked].min() for step in plan.steps if plan.forward])


@contextmanager
def _calibrating() -> Iterator[Callable[[float, str], None]]:
    with progress_bar() as bar:
        task = bar.add_task("calibrating", total=1)
        yield lambda done, text: bar.update(task, completed=done, description=text)


def _show(results: dict[str, "Results"], plots: Path, calibrated_s: list[float]) -> None:
    from workers.training.evaluation.plots import draw
    from workers.training.evaluation.results import table

    show_table(*table(results))
    for path in draw(results, plots, calibrated_s):
        say(f"Wrote {path}")
