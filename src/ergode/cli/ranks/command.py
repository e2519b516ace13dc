"""``ergode ranks``: a trend, a rank correlation or a difference of two groups in a series."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ergode.cli.curve_options import Backwards, Time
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
from ergode.core.errors import InputError, check_share


class Statistic(StrEnum):
    KENDALL = "kendall"
    AVERAGE_PRECISION = "average-precision"
    WILCOXON = "wilcoxon"
    AUC = "auc"
    GINI = "gini"


class Alternative(StrEnum):
    TWO_SIDED = "two-sided"
    LESS = "less"
    GREATER = "greater"


_CORRELATIONS, _COMPARISONS = ("kendall", "average-precision"), ("wilcoxon", "auc")


def ranks(
    file: Annotated[
        Path, typer.Argument(parser=path, metavar="FILE", help="A table, or - for standard input.")
    ],
    out: Out = None,
    value: Annotated[
        str | None, Option(metavar="COLUMN", help="The series: a name, or a position from 1.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="COLUMN", help="A second series to correlate it with, in place of time.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Two labels, whose rows are compared.")
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A confounder of the groups. May be repeated.")
    ] = None,
    changes: Annotated[
        bool, Option("--changes", help="Use each series' change from the row before, for series that wander.")
    ] = False,
    hidden_walk: Annotated[
        bool, Option("--hidden-walk", help="For a trend: allow for a random walk hidden under the noise.")
    ] = False,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The weight of each row.")] = None,
    statistic: Annotated[
        Statistic | None, Option(case_sensitive=False, help="By default kendall, or wilcoxon with --groups.")
    ] = None,
    null: Annotated[
        float | None, Option(metavar="NUMBER", help="The value to test: by default 0, or 0.5 for groups.")
    ] = None,
    alternative: Annotated[
        Alternative, Option(case_sensitive=False, help="The side of the test.")
    ] = Alternative.TWO_SIDED,
    level: Level = 0.95,
    time: Time = None,
    backwards: Backwards = None,
    header: Header = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip: Skip = 0,
    comment: Comment = None,
    seed: Seed = 0,
) -> None:
    """Test a series for a trend, a rank correlation or a gap between two groups, allowing for its memory.

    A column of dates or times is found without options, and orders the rows.
    """
    check_share(level, "--level", 0.95)
    name = statistic.value if statistic else "wilcoxon" if groups else "kendall"
    if (name in _COMPARISONS) != bool(groups) or (covariate and not groups):
        raise InputError(
            "--groups is needed for --covariate, wilcoxon and auc, and suits no other statistic."
        )
    if against and name not in _CORRELATIONS:
        raise InputError(
            "--against is for kendall and average-precision; leave it out, or leave out the other."
        )
    if not value and (against or covariate or weights):
        raise InputError("Several columns are in use; name the series itself with --value.")
    with progress() as stage:
        from ergode.chains.pairs.ranked import read_ranked
        from ergode.cli.ranks import run as work
        from ergode.io.data import Reading, open_data
        from ergode.io.results import check_folder
        from ergode.io.tables.files import file_name

        if out is not None:
            check_folder(out, work.FILES, [file])
        stage("Reading")
        roles = {"value": value, "against": against, "weights": weights}
        reading = Reading(header, sheet, date_format, decimal, encoding, skip, comment)
        with open_data(file, reading, [*roles.values(), groups, time, *(covariate or ())]) as table:
            series = read_ranked(table, roles, covariate or [], groups, time, backwards, changes)
        stage("Testing")
        result = work.compute(series, name.replace("-", "_"), null, alternative.value, hidden_walk, seed)
        summary = work.summarise(result, series, level)
        if out is not None:
            stage("Drawing the report")
            work.save(
                result,
                series,
                summary,
                out,
                file_name(file.name),
                {"level": level, "hidden_walk": hidden_walk, "seed": seed},
            )
    show(summary, out)
