"""The work that ``ergode network`` and ``ergode demo`` share: test a fit, and save the results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ergode.core.errors import InputError
from ergode.core.summary import Summary
from ergode.io.results import SUMMARY, csv_text, write_results

if TYPE_CHECKING:
    from ergode.networks import Backtest, DynamicsTest, JumpTest, MarkovRGG, MarkovSBM, ModelChoice

FILES = ("report.html", SUMMARY, "nodes.csv", "links.csv")


@dataclass(frozen=True)
class Analysis:
    model: "MarkovSBM | MarkovRGG"
    test: "DynamicsTest | JumpTest"
    steps: int
    summary: Summary
    backtest: "Backtest | None" = None
    choice: "ModelChoice | None" = None


def _is_geometric(model: object) -> bool:
    """Asked without importing either class, so that a run loads one model only."""
    return hasattr(model, "positions_")


def analyse(
    model: "MarkovSBM | MarkovRGG",
    stage: Callable[[str], None],
    steps: int = 1,
    replay: bool = False,
    choice: "ModelChoice | None" = None,
) -> Analysis:
    """Test and sum up a fitted model, and with `replay` backtest it too. `choice` is why it was taken."""
    backtest = _backtest(model, stage) if replay else None
    stage("Testing whether the order matters")
    test: DynamicsTest | JumpTest
    if _is_geometric(model):
        rgg = cast("MarkovRGG", model)
        summary = rgg.summary(test := rgg.dynamics_test(), steps)
    else:
        sbm = cast("MarkovSBM", model)
        test = sbm.dynamics_test(progress=lambda words: stage(f"Testing without the order: {words.lower()}"))
        summary = sbm.summary(test, steps)
    if choice:
        chosen = ("Model", f"{choice.model}, chosen from the data. {choice.reason}")
        summary = replace(summary, facts=(chosen, *summary.facts))
    if backtest:
        helps = "help" if backtest.dynamics_help else "do not help"
        verdict = f"{summary.verdict} In a backtest, the dynamics {helps} to predict links."
        facts = (*summary.facts, ("Backtest", backtest.verdict), *backtest.summary().facts)
        summary = replace(summary, verdict=verdict, facts=facts)
    return Analysis(model, test, steps, summary, backtest, choice)


def _backtest(model: "MarkovSBM | MarkovRGG", stage: Callable[[str], None]) -> "Backtest":
    try:
        return model.backtest(progress=lambda words: stage(f"Backtest: {words.lower()}"))
    except InputError as error:
        # Its own fit, to the earlier arrivals alone, can fail where that of the whole graph did not.
        raise InputError(f"{error} This stopped only the backtest; leave out --backtest.") from None


def _own_parts(model: Any) -> tuple[Callable[..., dict[str, Any]], Callable[..., str], dict[str, Any]]:
    """What differs between the models: the makers of the record and the report, and columns of nodes.csv."""
    if _is_geometric(model):
        from ergode.networks.rgg import summary as geometric
        from ergode.report import rgg_report

        return geometric.record, rgg_report, {f"x{i}": x for i, x in enumerate(model.positions_.T, 1)}
    from ergode.networks.sbm import summary as blocks
    from ergode.report import sbm_report

    return blocks.record, sbm_report, {"community": model.labels_, "probability": blocks.certainty(model)}


def save(
    analysis: Analysis,
    folder: Path,
    input_name: str,
    stage: Callable[[str], None],
    *,
    more_files: Mapping[str, Iterable[str]] | None = None,
    more_record: Mapping[str, Any] | None = None,
) -> None:
    """Write `FILES`, with whatever a command adds to the folder and to summary.json."""
    model, summary, graph = analysis.model, analysis.summary, analysis.model.graph_
    record, report, columns = _own_parts(model)
    stage("Gathering the numbers")
    numbers = {
        "input": input_name,
        "verdict": summary.verdict,
        "notes": summary.notes,
        **record(model, analysis.test),
        "model_choice": analysis.choice and asdict(analysis.choice),
        "backtest": analysis.backtest
        and asdict(analysis.backtest) | {"dynamics_help": analysis.backtest.dynamics_help},
        "settings": {name: value for name, value in model.get_params().items() if name != "n_jobs"}
        | {"steps": analysis.steps},
        **(more_record or {}),
    }
    stage("Drawing the report")
    page = report(
        model,
        analysis.test,
        backtest=analysis.backtest,
        summary=summary,
        name=input_name,
        steps=analysis.steps,
    )
    stage("Writing the tables")
    nodes = {
        "node": graph.nodes,
        "arrival": None if graph.order is None else np.arange(graph.n_nodes),
        **columns,
    }
    probabilities = model.predict_links(analysis.steps)
    ranking = np.argsort(-probabilities, kind="stable")
    links = {"node": graph.nodes[ranking], "probability": probabilities[ranking]}
    files = {"report.html": page, "nodes.csv": csv_text(nodes), "links.csv": csv_text(links)}
    write_results(folder, files | dict(more_files or {}), numbers)
