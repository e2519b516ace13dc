"""``ergode diffusion``: the drift and volatility of the paths in a table."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ergode.cli.curve_options import Backwards, Basis, Kappa, Method, MethodOption, PathColumn, Time, settings
from ergode.cli.options import (
    Comment,
    DateFormat,
    Decimal,
    Encoding,
    Header,
    Level,
    Out,
    Seed,
    Sheet,
    Skip,
    path,
)
from ergode.cli.terminal import progress, show
from ergode.core.errors import InputError


class Unit(StrEnum):
    SECOND = "second"
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    YEAR = "year"


def diffusion(
    file: Annotated[
        Path, typer.Argument(parser=path, metavar="FILE", help="A table, or - for standard input.")
    ],
    out: Out = None,
    value: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The values: a name, or a position from 1. Repeat it for up to 3 coordinates.",
        ),
    ] = None,
    time: Time = None,
    dt: Annotated[
        float | None,
        Option(metavar="STEP", help="The time between frames, which the times then count; 1 without times."),
    ] = None,
    path_column: PathColumn = None,
    backwards: Backwards = None,
    unit: Annotated[
        Unit | None,
        Option(case_sensitive=False, help="With dates, what rates are per; by default it suits their span."),
    ] = None,
    max_gap: Annotated[
        float | None, Option(metavar="TIME", help="Leave out longer steps; 5.5 times the median by default.")
    ] = None,
    correct_step: Annotated[
        bool, Option(help="Whether to undo the effect of the time between values.")
    ] = True,
    measurement_noise: Annotated[
        float | None,
        Option(metavar="SD", help="The measurements' error if it is known, or 0; estimated by default."),
    ] = None,
    jumps: Annotated[bool, Option(help="Whether to look for jumps and stray values.")] = True,
    period: Annotated[
        list[float] | None,
        Option(
            metavar="LENGTH", help="An angle's period, or 0, for each value; 2π and 360 are found unasked."
        ),
    ] = None,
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
) -> None:
    """Estimate the drift and volatility of a path in one to three dimensions, or of many.

    A column of dates or times is found without options, and the other numbers are the coordinates.
    """
    with progress() as stage:
        from ergode.cli.diffusion import run as work
        from ergode.core.columns.paths import read_paths
        from ergode.curves import Diffusion
        from ergode.curves.diffusion.paths import MOST_COORDINATES, suitable_unit
        from ergode.io.data import Reading, open_data
        from ergode.io.results import check_folder
        from ergode.io.tables.files import file_name

        chosen = settings(method, basis, kappa, level)
        if out is not None:
            check_folder(out, work.FILES, [file])
        stage("Reading")
        with open_data(
            file,
            Reading(header, sheet, date_format, decimal, encoding, skip, comment),
            [*(value or ()), time, *(path_column or ())],
        ) as table:
            paths = read_paths(
                table, value or [], time, path_column, backwards, option="value", most=MOST_COORDINATES
            )
        times = paths.times if dt is None else None
        natural = suitable_unit(times) if times else None
        if unit and not natural:
            raise InputError("--unit is for dates; with numbers or --dt, rates are per their own unit.")
        stage("Fitting")
        time_unit = unit.value if unit else natural or "day"
        options: dict[str, Any] = {
            "max_gap": max_gap,
            "correct_step": correct_step,
            "measurement_noise": "auto" if measurement_noise is None else measurement_noise,
            "jumps": jumps,
            "period": (period if len(period) > 1 else period[0]) if period else "auto",
        }
        model = Diffusion(chosen, time_unit=time_unit, random_state=seed, **options)
        outcome = work.fit(model, paths, dt, level)
        if out is not None:
            stage("Drawing the report")
            outcome.save(out, file_name(file.name), {"level": level, "seed": seed, **options})
    show(outcome.summary, out)
