"""The work of ``ergode demo``: simulate a growing network, analyse its files, and compare with the truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ergode.cli.interrupts import scratch_folder
from ergode.cli.network import run as work
from ergode.core.summary import Summary
from ergode.core.types import Progress
from ergode.io import read_edges
from ergode.io.results import check_folder, csv_text, write_text
from ergode.networks import MarkovSBM, SimulatedSBM, misclassification, simulate_sbm

N_NODES, N_COMMUNITIES, STAY = 3_000, 3, 0.95
# Links are few, and only this many times likelier within a community, so alone they leave much doubt.
MEAN_DEGREE, RATIO = 8, 4
EDGES, ARRIVALS = "edges.csv", "arrivals.csv"


def simulate(seed: int) -> SimulatedSBM:
    """The demo's network."""
    same = np.eye(N_COMMUNITIES, dtype=bool)
    transition = np.where(same, STAY, (1 - STAY) / (N_COMMUNITIES - 1))
    affinity = np.where(same, RATIO, 1)
    return simulate_sbm(N_NODES, transition, affinity / affinity.mean() * MEAN_DEGREE / N_NODES, rng=seed)


def _as_files(drawn: SimulatedSBM) -> dict[str, str]:
    """One node arrives a day and brings its edges to earlier nodes. Its id is its place in the order."""
    later, earlier = drawn.graph.adjacency.nonzero()
    later, earlier, ids = later[later > earlier], earlier[later > earlier], drawn.graph.nodes
    days = np.datetime64("2015-01-01") + ids
    tables = {
        EDGES: {"source": later, "target": earlier, "time": days[later]},
        ARRIVALS: {"id": ids, "arrival": days, "true_community": drawn.labels},
    }
    return {name: "".join(csv_text(table)) for name, table in tables.items()}


def demonstrate(seed: int, out: Path | None, stage: Progress) -> Summary:
    if out is not None:
        check_folder(out, [*work.FILES, EDGES, ARRIVALS])
    stage("Simulating a growing network")
    drawn = simulate(seed)
    files = _as_files(drawn)
    with scratch_folder() as folder:
        for name, text in files.items():
            write_text(folder / name, text)
        graph, unordered = (
            read_edges(folder / EDGES, nodes=folder / ARRIVALS, order=order, rng=seed)
            for order in (None, "none")
        )
    sbm = MarkovSBM(random_state=seed).fit(graph, progress=stage)
    outcome = work.analyse(sbm, stage)
    stage("Fitting again without the order")
    blind = MarkovSBM(N_COMMUNITIES, random_state=seed).fit(unordered)
    error, blind_error = (
        misclassification(drawn.labels[fit.graph_.nodes.astype(int)], fit.labels_) for fit in (sbm, blind)
    )
    facts = (
        ("Simulated truth", f"{N_COMMUNITIES} communities; {STAY:.0%} join that of the arrival before"),
        ("Misplaced nodes", f"{error:.1%} using the order of arrival, {blind_error:.1%} ignoring it"),
    )
    outcome = replace(outcome, summary=outcome.summary.amended(last=facts))
    if out is not None:
        truth = {
            "n_communities": N_COMMUNITIES,
            "stay": STAY,
            "misclassification": error,
            "misclassification_without_order": blind_error,
        }
        work.save(outcome, out, EDGES, stage, more_files=files, more_record={"truth": truth})
    return outcome.summary
