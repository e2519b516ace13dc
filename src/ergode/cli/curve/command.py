"""``ergode curve``: regression or autoregression on the columns of a table."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ergode.cli.cluster import Scheduler, on_cluster
from ergode.cli.curve_options import Backwards, Basis, Kappa, Method, MethodOption, PathColumn, Time, settings
from ergode.cli.options import (
    Comment,
    DateFormat,
    Decimal,
    Encoding,
    Header,
    Jobs,
    Level,
    Out,
    Seed,
    Sheet,
    Skip,
    path,
)
from ergode.cli.terminal import progress, show
from ergode.core.errors import InputError


def curve(
    file: Annotated[
        Path,
        typer.Argument(
            parser=path, metavar="FILE", help="A table, a folder of Parquet files, or - for standard input."
        ),
    ],
    out: Out = None,
    x: Annotated[
        list[str] | None,
        Option(
            "--x",
            "-x",
            metavar="COLUMN",
            help="An input: a name, or a position from 1. Repeat it for several.",
        ),
    ] = None,
    y: Annotated[
        str | None, Option("--y", "-y", metavar="COLUMN", help="The response, or the series.")
    ] = None,
    factor: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="An input whose numbers are labels. One with words is a factor anyway."
        ),
    ] = None,
    family: Annotated[
        str | None,
        Option(
            metavar="NAME", help="gaussian, binomial, count or positive; by default as the response shows."
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="How many observations each row is the mean of.")
    ] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The time or population behind each count, or a binomial's trials."),
    ] = None,
    lags: Annotated[
        str | None,
        Option(metavar="N|auto", help="Forecast a series from its last N values; by default as it shows."),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Forecast a series this far; 10 by default.")
    ] = None,
    season: Annotated[
        list[str] | None,
        Option(metavar="STEPS|none", help="A season's length, such as 12; by default as the series shows."),
    ] = None,
    trend: Annotated[
        bool | None,
        Option("--trend/--no-trend", help="Whether forecasts follow a trend; by default as it shows."),
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="NAME", help="linear, sqrt or log; by default as the series shows.")
    ] = None,
    bounds: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The range of a forecast, such as 0 1 or -inf inf."),
    ] = None,
    time: Time = None,
    path_column: PathColumn = None,
    backwards: Backwards = None,
    level: Level = 0.95,
    method: MethodOption = Method.AVERAGE,
    basis: Basis = None,
    kappa: Kappa = None,
    header: Header = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip: Skip = 0,
    comment: Comment = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a curve with bands to a table's columns, or with --steps forecast a series.

    A table with two columns needs no options: the first is the input.
    """
    lags = lags or ("auto" if steps or season or scale or bounds or trend is not None else None)
    if lags is None and (path_column or backwards is not None):
        raise InputError("--path and --backwards belong to a series; add --steps, or leave them out.")
    if lags and (factor or family or weights or exposure):
        raise InputError(
            "--factor, --family, --weights and --exposure are not for forecasts; leave them out."
        )
    if lags and x:
        raise InputError("A forecast's inputs are the series' own past; leave out --x, or give it as --time.")
    with progress() as stage, on_cluster(scheduler):
        from ergode.cli.curve import run as work
        from ergode.cli.curve import series
        from ergode.core.columns.paths import read_paths
        from ergode.curves import Autoregression, ProjectionRegressor
        from ergode.io.data import Reading, open_data
        from ergode.io.results import check_folder
        from ergode.io.tables.files import file_name

        chosen = settings(method, basis, kappa, level)
        reading = Reading(header, sheet, date_format, decimal, encoding, skip, comment)
        if out is not None:
            check_folder(out, series.FILES if lags else work.CURVE_FILES, work.files_in(file))
        stage("Reading and fitting")
        if lags:
            with open_data(file, reading, [y, time, *(path_column or ())]) as table:
                paths = read_paths(table, [y] if y else [], time, path_column, backwards, option="y", most=1)
            given = series.settings(lags, season or [], trend, scale or "auto")
            outcome = series.of_series(
                Autoregression(method=chosen, bounds=bounds or "auto", random_state=seed, **given),
                paths,
                steps or 10,
                level,
            )
        else:
            model = ProjectionRegressor(chosen, family=family or "auto", random_state=seed)
            roles = {"weights": weights, "exposure": exposure, "time": time}
            outcome = work.of_curve(
                model, file, work.Choice(reading, x or [], y, factor or [], roles), level, jobs or -1
            )
        if out is not None:
            stage("Drawing the report")
            outcome.save(out, file_name(file.name), {"level": level, "seed": seed})
    show(outcome.summary, out)
