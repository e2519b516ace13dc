"""The work that ``ergode network`` and ``ergode demo`` share: test a fit, and save the results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ergode.cli.saving import result_files, save_results
from ergode.core.errors import InputError
from ergode.core.summary import Summary, printable
from ergode.core.types import Progress
from ergode.io.results import csv_text
from ergode.networks.forecast.rivalry import NewcomerLinks, compare_with_forecaster

if TYPE_CHECKING:
    from ergode.networks import (
        Agreement,
        Backtest,
        DynamicSBM,
        DynamicsTest,
        JumpTest,
        MarkovRGG,
        MarkovSBM,
        ModelChoice,
    )

FILES = result_files("nodes.csv", "links.csv", "network.graphml")
# Gephi opens no larger graph, and the file would take longer than the fit.
_MOST_EXPORTED = 1_000_000


@dataclass(frozen=True)
class Outcome:
    model: "MarkovSBM | MarkovRGG"
    test: "DynamicsTest | JumpTest"
    steps: int
    summary: Summary
    backtest: "Backtest | None" = None
    choice: "ModelChoice | None" = None
    newcomer: NewcomerLinks | None = None
    agreement: "Agreement | None" = None


def _is_geometric(model: object) -> bool:
    """Asked without importing either class, so that a run loads one model only."""
    return hasattr(model, "positions_")


def analyse(
    model: "MarkovSBM | MarkovRGG",
    stage: Progress,
    steps: int = 1,
    replay: bool = False,
    choice: "ModelChoice | None" = None,
    compare: str | None = None,
    waves: "DynamicSBM | None" = None,
) -> Outcome:
    """Test and sum up a fitted model, and with `replay` backtest it too.

    `choice` is why it was taken, and `compare` names a node attribute to hold its communities against.
    `waves` is a fit by periods in which many nodes move.
    """
    backtest = _backtest(model, stage) if replay else None
    stage("Testing whether the order matters")
    test: DynamicsTest | JumpTest
    agreement = None
    if _is_geometric(model):
        rgg = cast("MarkovRGG", model)
        summary = rgg.summary(test := rgg.dynamics_test(), steps)
    else:
        sbm = cast("MarkovSBM", model)
        test = sbm.dynamics_test(progress=lambda words: stage(f"Testing without the order: {words.lower()}"))
        summary = sbm.summary(test, steps)
        from ergode.networks.periods import notice
        from ergode.networks.sbm.summary import agreement_in_words

        if compare is not None:
            agreement = sbm.agreement(compare)
            words = f"with {printable(compare, 80)}, {agreement_in_words(sbm, agreement)}"
            summary = summary.amended(last=[("Agreement", words)])
        if waves:
            summary = notice.amend(summary, waves)
    if choice:
        chosen = ("Model", f"{choice.model}, chosen from the data. {choice.reason}")
        summary = summary.amended(first=[chosen])
    if backtest:
        helps = "help" if backtest.dynamics_help else "do not help"
        verdict = f"{summary.verdict} In a backtest, the dynamics {helps} to predict links."
        facts = ("Backtest", backtest.verdict), *backtest.summary().facts
        summary = replace(summary, verdict=verdict).amended(last=facts)
    newcomer = None
    if steps == 1 and not model.graph_.breaks.all():
        stage("Comparing predictions of the next arrival's links")
        newcomer = compare_with_forecaster(model, backtest)
        summary = newcomer.amend(summary, model.graph_)
    return Outcome(model, test, steps, summary, backtest, choice, newcomer, agreement)


def _backtest(model: "MarkovSBM | MarkovRGG", stage: Progress) -> "Backtest":
    try:
        return model.backtest(progress=lambda words: stage(f"Backtest: {words.lower()}"))
    except InputError as error:
        # Its own fit, to the earlier arrivals alone, can fail where that of the whole graph did not.
        raise InputError(f"{error} This stopped only the backtest; leave out --backtest.") from None


def _own_parts(outcome: Outcome) -> tuple[Callable[..., dict[str, Any]], Callable[..., str], dict[str, Any]]:
    """What differs between the models: the makers of the record and the report, and columns of nodes.csv."""
    model: Any = outcome.model
    if _is_geometric(model):
        from ergode.networks.rgg import summary as geometric
        from ergode.report import rgg_report

        columns = {f"x{i}": x for i, x in enumerate(model.positions_.T, 1)}
        return geometric.record, rgg_report, columns | {"activity": model.activity_}
    from ergode.networks.sbm import summary as blocks
    from ergode.networks.sbm.export import node_columns
    from ergode.report import sbm_report

    return blocks.record, partial(sbm_report, agreement=outcome.agreement), node_columns(model)


def save(
    outcome: Outcome,
    folder: Path,
    name: str,
    stage: Progress,
    *,
    more_files: Mapping[str, Iterable[str]] | None = None,
    more_record: Mapping[str, Any] | None = None,
) -> None:
    """Write `FILES`, with whatever a command adds to the folder and to summary.json."""
    model, summary, graph = outcome.model, outcome.summary, outcome.model.graph_
    record, report, columns = _own_parts(outcome)
    newcomer = outcome.newcomer
    forecast = newcomer.probabilities if newcomer else None
    stage("Gathering the numbers")
    numbers = {
        **record(model, outcome.test),
        "model_choice": outcome.choice and asdict(outcome.choice),
        "backtest": outcome.backtest
        and asdict(outcome.backtest) | {"dynamics_help": outcome.backtest.dynamics_help},
        "agreement": outcome.agreement and asdict(outcome.agreement),
        "links_from": "forecaster" if forecast is not None else "model",
        "newcomer_backtest": newcomer and newcomer.backtest and asdict(newcomer.backtest),
        "settings": {key: value for key, value in model.get_params().items() if key != "n_jobs"}
        | {"steps": outcome.steps},
        **(more_record or {}),
    }
    stage("Drawing the report")
    page = report(
        model,
        outcome.test,
        backtest=outcome.backtest,
        summary=summary,
        name=name,
        steps=outcome.steps,
        links=forecast,
    )
    stage("Writing the tables")
    nodes = {
        "node": graph.nodes,
        "arrival": None if graph.order is None else np.arange(graph.n_nodes),
        **columns,
    }
    probabilities = model.predict_links(outcome.steps) if forecast is None else forecast
    ranking = np.argsort(-probabilities, kind="stable")
    links = {"node": graph.nodes[ranking], "probability": probabilities[ranking]}
    tables = {"nodes.csv": csv_text(nodes), "links.csv": csv_text(links)}
    if not _is_geometric(model) and graph.n_edges <= _MOST_EXPORTED:
        from ergode.networks.sbm.export import graphml_text

        tables["network.graphml"] = graphml_text(cast("MarkovSBM", model))
    save_results(folder, name, summary, page, tables | dict(more_files or {}), numbers)
