"""``ergode network``: from an edge file to communities, dynamics and next links."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ergode.cli.options import Out, Seed, path
from ergode.cli.terminal import progress, show


class Order(StrEnum):
    TIME = "time"
    ID = "id"
    ROWS = "rows"
    NONE = "none"


class Method(StrEnum):
    BELIEF = "belief"
    SDP = "sdp"


class Choice(StrEnum):
    AUTO = "auto"
    YES = "yes"
    NO = "no"


def _communities(text: str) -> str:
    text = text.strip().lower()
    if text != "auto" and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise typer.BadParameter(f"{text!r} is neither 'auto' nor a whole number, 1 or more")
    return text


def network(
    file: Annotated[
        Path,
        typer.Argument(parser=path, metavar="FILE", help="Edges as CSV, TSV, Parquet, GML or GraphML."),
    ],
    out: Out = None,
    source: Annotated[
        str | None, Option(metavar="COLUMN", help="One end of each edge: a name, or a position from 1.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The other end.")] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The time of each edge; a node arrives with its first.")
    ] = None,
    nodes: Annotated[
        Path | None,
        Option(parser=path, metavar="FILE", help="A table of nodes with their arrival times, or in order."),
    ] = None,
    node_time: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of arrival times in --nodes.")
    ] = None,
    order: Annotated[
        Order | None,
        Option(
            case_sensitive=False, help="Take arrival from the edges' times, the ids, the rows or nothing."
        ),
    ] = None,
    bipartite: Annotated[
        bool | None,
        Option("--bipartite/--no-bipartite", help="Whether a source and a target with one id are two nodes."),
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row holds names.")
    ] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="dmy, mdy, ymd or a pattern such as %d%m%Y.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    communities: Annotated[
        str, Option(parser=_communities, metavar="N|auto", help="The number of communities.")
    ] = "auto",
    max_communities: Annotated[int, Option(min=1, metavar="N", help="The most that auto may choose.")] = 32,
    degree_corrected: Annotated[
        Choice, Option(case_sensitive=False, help="Whether nodes of one community may differ in activity.")
    ] = Choice.AUTO,
    steps: Annotated[
        int, Option(min=1, metavar="N", help="Predict the links of the node this many arrivals ahead.")
    ] = 1,
    backtest: Annotated[
        bool,
        Option("--backtest", help="Replay the last fifth of the arrivals and score the predicted links."),
    ] = False,
    method: Annotated[
        Method, Option(case_sensitive=False, help="sdp is the published procedure, for small networks.")
    ] = Method.BELIEF,
    seed: Seed = 0,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Threads for the fit; one a core by default.")
    ] = None,
) -> None:
    """Find a growing network's communities, dynamics and next links.

    Usual column names such as source, target and time are found without options.
    """
    with progress() as stage:
        from ergode.cli import analysis
        from ergode.io import read_edges
        from ergode.io.results import check_folder

        if out is not None:
            check_folder(out, analysis.FILES, [file, nodes] if nodes else [file])
        stage("Reading the edges")
        graph = read_edges(
            file,
            source,
            target,
            time,
            nodes,
            order.value if order else None,
            node_time=node_time,
            bipartite=bipartite,
            header=header,
            date_format=date_format,
            decimal=decimal,
            rng=seed,
        )
        result = analysis.analyse(
            graph,
            stage,
            steps,
            backtest,
            method=method.value,
            n_communities="auto" if communities == "auto" else int(communities),
            degree_corrected={"auto": "auto", "yes": True, "no": False}[degree_corrected],
            max_communities=max_communities,
            random_state=seed,
            n_jobs=jobs or -1,
        )
        if out is not None:
            analysis.save(result, out, file.name, stage)
    show(result.summary, out)
