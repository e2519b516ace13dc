"""The work that ``ergode network`` and ``ergode demo`` share: fit, test, and save the results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ergode.core.summary import Summary
from ergode.io.results import SUMMARY, csv_text, write_results

if TYPE_CHECKING:
    from ergode.networks import Backtest, DynamicsTest, GrowingGraph, MarkovSBM

FILES = ("report.html", SUMMARY, "nodes.csv", "links.csv")


@dataclass(frozen=True)
class Analysis:
    sbm: "MarkovSBM"
    test: "DynamicsTest"
    steps: int
    summary: Summary
    backtest: "Backtest | None" = None


def analyse(
    graph: "GrowingGraph", stage: Callable[[str], None], steps: int = 1, replay: bool = False, **settings: Any
) -> Analysis:
    """Fit and test a `MarkovSBM` with these settings, and with `replay` backtest it too."""
    # Imported late, so that a mistake in a path or a file is reported without waiting for scikit-learn.
    from ergode.networks import MarkovSBM

    sbm = MarkovSBM(**settings).fit(graph, progress=stage)
    backtest = sbm.backtest(progress=lambda words: stage(f"Backtest: {words.lower()}")) if replay else None
    stage("Testing whether the order matters")
    test = sbm.dynamics_test(progress=lambda words: stage(f"Testing without the order: {words.lower()}"))
    summary = sbm.summary(test, steps)
    if backtest:
        helps = "help" if backtest.dynamics_help else "do not help"
        verdict = f"{summary.verdict} In a backtest, the dynamics {helps} to predict links."
        facts = (*summary.facts, ("Backtest", backtest.verdict), *backtest.summary().facts)
        summary = replace(summary, verdict=verdict, facts=facts)
    return Analysis(sbm, test, steps, summary, backtest)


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
    from ergode.networks.sbm.summary import certainty, record
    from ergode.report import sbm_report

    sbm, summary, graph = analysis.sbm, analysis.summary, analysis.sbm.graph_
    stage("Computing standard errors")
    numbers = {
        "input": input_name,
        "verdict": summary.verdict,
        "notes": summary.notes,
        **record(sbm, analysis.test),
        "backtest": analysis.backtest
        and asdict(analysis.backtest) | {"dynamics_help": analysis.backtest.dynamics_help},
        "settings": {name: value for name, value in sbm.get_params().items() if name != "n_jobs"}
        | {"steps": analysis.steps},
        **(more_record or {}),
    }
    stage("Drawing the report")
    page = sbm_report(
        sbm, analysis.test, backtest=analysis.backtest, summary=summary, name=input_name, steps=analysis.steps
    )
    stage("Writing the tables")
    nodes = {
        "node": graph.nodes,
        "arrival": None if graph.order is None else np.arange(graph.n_nodes),
        "community": sbm.labels_,
        "probability": certainty(sbm),
    }
    probabilities = sbm.predict_links(analysis.steps)
    ranking = np.argsort(-probabilities, kind="stable")
    links = {"node": graph.nodes[ranking], "probability": probabilities[ranking]}
    files = {"report.html": page, "nodes.csv": csv_text(nodes), "links.csv": csv_text(links)}
    write_results(folder, files | dict(more_files or {}), numbers)
