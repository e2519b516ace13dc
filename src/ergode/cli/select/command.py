"""``ergode select``: the lasso's choice of columns, with p-values and intervals that allow for it."""

from enum import StrEnum
from math import inf
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ergode.cli.cluster import Scheduler, on_cluster
from ergode.cli.edge_options import NodeSheet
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
from ergode.core.errors import InputError, check_share


class Family(StrEnum):
    AUTO = "auto"
    GAUSSIAN = "gaussian"
    LOGISTIC = "logistic"
    POISSON = "poisson"
    COX = "cox"


class Errors(StrEnum):
    AUTO = "auto"
    INDEPENDENT = "independent"
    CLASSICAL = "classical"


class Given(StrEnum):
    SUPPORT = "support"
    SIGNS = "signs"


class Method(StrEnum):
    REFIT = "refit"
    ONE_STEP = "one-step"


def _penalty(text: str | None) -> float | str | None:
    if text is None or text.lower() == "cv":
        return text and "cv"
    try:
        value = float(text)
    except ValueError:
        value = 0.0
    if not 0 < value < inf:
        raise InputError(f"--penalty must be a positive number or cv; got {text!r}.")
    return value


def _refuse(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {reason}.")


def _names(lists: list[str] | None) -> list[str]:
    return [name.strip() for text in lists or () for name in text.split(",") if name.strip()]


def select(
    file: Annotated[
        Path,
        typer.Argument(
            parser=path, metavar="FILE", help="A table with a row for each case; with --nodes, edges."
        ),
    ],
    out: Out = None,
    response: Annotated[
        str | None,
        Option(
            "--response", "-y", metavar="COLUMN", help="The column to explain: a name, or a position from 1."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="A,B,...", help="The candidate predictors; all others by default.")
    ] = None,
    exclude: Annotated[list[str] | None, Option(metavar="A,B,...", help="Columns to leave out.")] = None,
    factors: Annotated[
        list[str] | None, Option(metavar="A,B,...", help="Columns whose numbers are codes of categories.")
    ] = None,
    covariates: Annotated[
        list[str] | None,
        Option(metavar="A,B,...", help="Columns that are always in the model, with no penalty."),
    ] = None,
    family: Annotated[
        Family | None,
        Option(
            case_sensitive=False,
            help="By default cox for a time beside a status, logistic for two values, else gaussian.",
        ),
    ] = None,
    event: Annotated[
        str | None,
        Option(
            metavar="COLUMN[=VALUE]",
            help="For Cox's model: the status that tells events from censored times.",
        ),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows with the same value here may depend on one another.")
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The order of the rows in time; by default dates, or the file's own."),
    ] = None,
    errors: Annotated[
        Errors | None,
        Option(
            case_sensitive=False,
            help="independent looks for no dependence; classical takes the noise as equal too.",
        ),
    ] = None,
    randomize: Annotated[
        bool, Option("--randomize", help="Select with added noise, which makes the intervals much shorter.")
    ] = False,
    penalty: Annotated[
        str | None,
        Option(
            metavar="NUMBER|cv", help="On the summed loss. cv splits the rows and cross-validates on half."
        ),
    ] = None,
    sigma: Annotated[
        float | None, Option(metavar="NUMBER", help="The noise's standard deviation; estimated by default.")
    ] = None,
    level: Level = 0.95,
    condition_on: Annotated[
        Given | None,
        Option(case_sensitive=False, help="Take the selected columns as given, or their signs too."),
    ] = None,
    method: Annotated[
        Method | None,
        Option(
            case_sensitive=False,
            help="one-step reproduces R's selectiveInference, outside the Gaussian family.",
        ),
    ] = None,
    split: Annotated[
        float | None,
        Option(metavar="SHARE", help="Let this share of the rows select, and test on the others."),
    ] = None,
    intercept: Annotated[bool, Option(help="Whether the model has an intercept.")] = True,
    standardize: Annotated[bool, Option(help="Whether the penalty acts on standardised columns.")] = True,
    joint: Annotated[
        bool, Option("--joint", help="Logistic: test the selected columns together, and estimate them so.")
    ] = False,
    nodes: Annotated[
        Path | None,
        Option(parser=path, metavar="FILE", help="A table of node attributes, to explain the edges in FILE."),
    ] = None,
    node_id: Annotated[str | None, Option(metavar="COLUMN", help="The column of ids in --nodes.")] = None,
    node_sheet: NodeSheet = None,
    source: Annotated[
        str | None, Option(metavar="COLUMN", help="With --nodes: one end of each edge.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="With --nodes: the other end.")] = None,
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
    """Let the lasso choose predictors, and get p-values and intervals that allow for its choice.

    Text columns are factors. With --nodes, explain a network's links by the attributes of its nodes.
    """
    price = _penalty(penalty)
    check_share(level, "--level", 0.95)
    unusual = {
        "covariates": covariates,
        "event": event,
        "cluster": cluster,
        "time": time,
        "randomize": randomize,
    }
    if nodes is None:
        _refuse(
            "belongs to links; give --nodes, or name the response with --response",
            node_id=node_id,
            node_sheet=node_sheet,
            source=source,
            target=target,
        )
    else:
        _refuse(
            "does not go with --nodes, where the links are the response; leave it out",
            response=response,
            family=family,
            sigma=sigma,
            condition_on=condition_on,
            method=method,
            split=split,
            joint=joint,
            **unusual,
            errors=errors,
        )
    if joint:
        _refuse(
            "does not go with --joint, which tests the plain lasso on independent rows; leave one out",
            **unusual,
        )
    if price == "cv" and nodes is not None:
        raise InputError(
            "Pairs that share nodes cannot be split for --penalty cv; give a number, or leave it out."
        )
    if price == "cv" or split is not None:
        _refuse(
            "uses all rows and does not go with a split; leave one out",
            joint=joint,
            condition_on=condition_on,
            method=method,
            randomize=randomize,
        )
    with progress() as stage, on_cluster(scheduler):
        from ergode.cli.select import run as work
        from ergode.io.data import Reading
        from ergode.io.results import check_folder
        from ergode.io.tables.files import file_name
        from ergode.selective.cases import Roles

        if out is not None:
            check_folder(out, work.FILES, [file, nodes] if nodes else [file])
        censored = family in (None, Family.AUTO, Family.COX) and sigma is None
        roles = Roles(
            _names(columns),
            _names(exclude),
            _names(factors),
            _names(covariates),
            cluster,
            time,
            event,
            censored,
        )
        reading = Reading(header, sheet, date_format, decimal, encoding, skip, comment)
        settings = {"penalty": price, "fit_intercept": intercept, "standardize": standardize}
        if nodes is not None:
            outcome = work.explain_links(
                file, nodes, (source, target, node_id, node_sheet), roles, reading, settings, stage
            )
        else:
            settings |= {
                "family": (family or Family.AUTO).value,
                "sigma": sigma,
                "condition_on": (condition_on or Given.SUPPORT).value,
                "method": method.value if method else "auto",
                "errors": (errors or Errors.AUTO).value,
                "randomize": randomize,
                "split": split,
                "rng": seed,
            }
            outcome = work.explain(file, response, roles, reading, settings, joint and (jobs or -1), stage)
        if out is not None:
            work.save(outcome, level, out, file_name(file.name), stage)
    show(outcome.summary(level), out)
