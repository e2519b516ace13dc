"""``ergode network``: from an edge file to communities or positions, dynamics and next links."""

from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Option

from ergode.cli import edge_options as edges
from ergode.cli import resuming
from ergode.cli.cluster import Scheduler, on_cluster
from ergode.cli.options import Comment, DateFormat, Decimal, Encoding, Header, Jobs, Out, Seed, Sheet, Skip
from ergode.cli.terminal import progress, show
from ergode.core.errors import InputError


class Order(StrEnum):
    TIME = "time"
    ID = "id"
    ROWS = "rows"
    NONE = "none"


class ModelName(StrEnum):
    BLOCKS = "blocks"
    GEOMETRIC = "geometric"
    AUTO = "auto"


class Method(StrEnum):
    BELIEF = "belief"
    SDP = "sdp"
    LIKELIHOOD = "likelihood"
    SPECTRAL = "spectral"


class Choice(StrEnum):
    AUTO = "auto"
    YES = "yes"
    NO = "no"


class Feature(StrEnum):
    DIRECTION = "direction"
    REPEATS = "repeats"
    WEIGHTS = "weights"
    SIGNS = "signs"
    SIDES = "sides"
    AGE = "age"


# The parameters that are not named as their flags are.
_PARAMETERS = {"communities": "n_communities", "attribute": "attributes"}


def _count_or_auto(text: str) -> str:
    text = text.strip().lower()
    if text != "auto" and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise typer.BadParameter(f"{text!r} is neither 'auto' nor a whole number, 1 or more")
    return text


def _settings(
    model: ModelName, method: Method | None, **options: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """For each model, the parameters that were given. `options` holds its values by their flags."""
    if method is not None:
        owner = ModelName.BLOCKS if method in (Method.BELIEF, Method.SDP) else ModelName.GEOMETRIC
        if model != owner:
            raise InputError(f"--method {method} belongs to --model {owner}; use that, or leave it out.")
        options[owner]["method"] = method.value
    settings: dict[str, dict[str, Any]] = {name: {} for name in options}
    for name, values in options.items():
        for flag, value in values.items():
            if value is None:
                continue
            if model not in (name, ModelName.AUTO):
                raise InputError(f"--{flag} belongs to --model {name}; use that, or leave it out.")
            counted = flag in ("communities", "dimension") and value != "auto"
            settings[name][_PARAMETERS.get(flag, flag.replace("-", "_"))] = int(value) if counted else value
    return settings


def _saved_kind(saved: object, asked: ModelName | None) -> ModelName:
    kind = ModelName.GEOMETRIC if type(saved).__name__ == "MarkovRGG" else ModelName.BLOCKS
    if asked not in (None, kind, ModelName.AUTO):
        raise InputError(f"The saved model is of --model {kind}; leave out --model {asked}, or --resume.")
    return kind


def network(
    file: edges.EdgeFile,
    out: Out = None,
    save: resuming.Save = None,
    resume: resuming.Resume = None,
    source: edges.Source = None,
    target: edges.Target = None,
    time: edges.Time = None,
    weight: edges.Weight = None,
    directed: edges.Directed = None,
    nodes: edges.Nodes = None,
    node_time: edges.NodeTime = None,
    order: Annotated[
        Order | None,
        Option(
            case_sensitive=False, help="Take arrival from the edges' times, the ids, the rows or nothing."
        ),
    ] = None,
    bipartite: edges.Bipartite = None,
    header: Header = None,
    sheet: Sheet = None,
    node_sheet: edges.NodeSheet = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip: Skip = 0,
    comment: Comment = None,
    model: Annotated[
        ModelName | None,
        Option(
            case_sensitive=False,
            help="Communities (the default), positions on a sphere, or the better of the two.",
        ),
    ] = None,
    communities: Annotated[
        str | None,
        Option(
            parser=_count_or_auto,
            metavar="N|auto",
            help="Blocks: the number of communities; auto by default.",
        ),
    ] = None,
    max_communities: Annotated[
        int | None, Option(min=1, metavar="N", help="Blocks: the most that auto may choose.")
    ] = None,
    degree_corrected: Annotated[
        Choice | None,
        Option(case_sensitive=False, help="Blocks: whether nodes of one community may differ in activity."),
    ] = None,
    ignore: Annotated[
        list[Feature] | None,
        Option(
            case_sensitive=False,
            metavar="WHAT",
            help="Blocks: do not use direction, repeats, weights, signs, sides or age. May be repeated.",
        ),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Blocks: let a column of the nodes inform the fit. May be repeated."),
    ] = None,
    known_labels: Annotated[
        str | None, Option(metavar="COLUMN", help="Blocks: a column with the communities of some nodes.")
    ] = None,
    compare: Annotated[
        str | None, Option(metavar="COLUMN", help="Blocks: measure the agreement with a column of the nodes.")
    ] = None,
    period: Annotated[
        str | None,
        Option(
            metavar="UNIT|N",
            help="Blocks: follow the communities by year, quarter, month, week, day or hour, through each "
            "distinct time (each), or through N equal periods.",
        ),
    ] = None,
    dimension: Annotated[
        str | None,
        Option(
            parser=_count_or_auto,
            metavar="N|auto",
            help="Geometric: the number of coordinates; auto by default.",
        ),
    ] = None,
    steps: Annotated[
        int, Option(min=1, metavar="N", help="Predict the links of the node this many arrivals ahead.")
    ] = 1,
    backtest: Annotated[
        bool,
        Option("--backtest", help="Replay the last fifth of the arrivals and score the predicted links."),
    ] = False,
    method: Annotated[
        Method | None,
        Option(
            case_sensitive=False,
            metavar="NAME",
            help="Blocks: belief (default) or sdp. Geometric: likelihood (default) or spectral. "
            "The second of each is the published procedure, for small networks.",
        ),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find a growing network's communities or positions, its dynamics and next links.

    Usual column names such as source, target and time are found without options.
    """
    kinds = ("MarkovSBM", "MarkovRGG") * (period is None)
    saved = resume and resuming.loaded(resume, jobs, *kinds, "DynamicSBM")
    by_period, open_model = period is not None or hasattr(saved, "periods_"), not (model or saved)
    model = _saved_kind(saved, model) if saved else model or ModelName.BLOCKS
    corrected = degree_corrected and {"auto": "auto", "yes": True, "no": False}[degree_corrected]
    settings = _settings(
        model,
        method,
        blocks={
            "communities": communities,
            "max-communities": max_communities,
            "degree-corrected": corrected,
            "ignore": tuple(feature.value for feature in ignore) if ignore else None,
            "attribute": attribute or None,
            "known-labels": known_labels,
            "compare": compare,
        },
        geometric={"dimension": dimension},
    )
    settings["blocks"].pop("compare", None)
    with on_cluster(scheduler), progress() as stage:
        from ergode.cli.network import models, periods
        from ergode.cli.network import run as work
        from ergode.io import read_edges
        from ergode.io.results import check_folder
        from ergode.io.tables.files import file_name
        from ergode.networks.periods import notice

        def check_outputs(files: tuple[str, ...]) -> None:
            if out is not None:
                check_folder(out, files, [file, nodes] if nodes else [file])
            resuming.check_target(save, out, files)

        models.check(settings)
        others = {f"model {model}": model != ModelName.BLOCKS, "steps": steps > 1, "backtest": backtest}
        others |= {"attribute": bool(attribute), "compare": compare is not None}
        if by_period:
            follower = periods.checked_model(
                period, saved or None, settings["blocks"], others, seed, jobs or -1
            )
        check_outputs(periods.FILES if by_period else work.FILES)
        stage("Reading the edges")
        graph = read_edges(
            file,
            source,
            target,
            time,
            nodes,
            order.value if order else None,
            weight=weight,
            directed=directed,
            node_time=node_time,
            bipartite=bipartite,
            header=header,
            sheet=sheet,
            node_sheet=node_sheet,
            date_format=date_format,
            decimal=decimal,
            encoding=encoding,
            skip=skip,
            comment=comment,
            rng=seed,
        )
        if compare is not None:
            models.check_column(graph, compare)
        waves, name = None, file_name(file.name)
        if not (by_period or model == ModelName.GEOMETRIC or method == Method.SDP):
            waves = notice.changing_communities(graph, seed, jobs or -1)
        if saved:
            stage("Updating the saved model")
            fitted, choice = resuming.updated(saved.set_params(**settings[model]), graph), None
        elif by_period:
            fitted = follower.fit(graph, progress=stage)
        elif waves and open_model and not (settings["blocks"] or any(others.values())):
            check_outputs(periods.FILES)
            fitted, by_period = waves, True
        else:
            fitted, choice = models.fit(graph, model, settings, seed, jobs or -1, stage)
        if by_period:
            summary = notice.explained(fitted.summary()) if waves else fitted.summary()
            if out is not None:
                periods.save(fitted, summary, out, name, stage)
        else:
            outcome = work.analyse(fitted, stage, steps, backtest, choice, compare, waves)
            summary = outcome.summary
            if out is not None:
                work.save(outcome, out, name, stage)
        resuming.keep(fitted, save)
    show(summary, out)
