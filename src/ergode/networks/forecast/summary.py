"""A fitted forecaster in words."""

from typing import TYPE_CHECKING

import numpy as np

from ergode.core.options import spell_options
from ergode.core.summary import Summary, counted
from ergode.networks.forecast.results import LinkForecast, Links
from ergode.networks.graph.growing import GrowingGraph

if TYPE_CHECKING:
    from ergode.networks.forecast.forecaster import LinkForecaster

_SHOWN = 3


def summarize(model: "LinkForecaster", links: LinkForecast, new_links: LinkForecast) -> Summary:
    graph, events = model.graph_, model.graph_.events
    facts, notes = (
        [("Network", f"{graph.n_nodes:,} nodes, {counted(len(events), 'record')}, {kind_in_words(graph)}")],
        list(graph.folded.notes),
    )
    if model.timed_:
        within = links.meaning.removeprefix("of a record ")
        verdict = f"The number of pairs of today's nodes that will link {within} is {links.count_in_words}."
        if len(links.source):
            facts += [
                ("New links", f"{new_links.count_in_words} of them" if new_links.expected > 0 else "none"),
                ("Likeliest links", pairs_in_words(links)),
            ]
        else:
            verdict = (
                f"No pair of today's nodes is expected to link {within}, since the latest records all "
                "involve nodes that had just arrived."
            )
        if events.time is None:
            notes.append(
                "The records have no times, so each was taken to come with the later of its two nodes."
            )
    else:
        verdict = (
            "If one link in ten is missing from the data, the number among linked nodes is "
            f"{links.count_in_words}."
        )
        cause = "have no times" if events.time is None else "all have the same time"
        notes.append(
            f"The records {cause}, so these are missing links and not a forecast; give times with "
            f"{spell_options('time')}."
        )
    if len(new_links.source):
        facts.append(
            ("Likeliest new links" if model.timed_ else "Likeliest missing", pairs_in_words(new_links))
        )
    if events.weight is not None:
        dropped = int(np.count_nonzero(events.weight == 0))
        zeros = f", but the {counted(dropped, 'record')} of weight 0 were left out" * bool(dropped)
        notes.append(f"A record counts the same whatever its weight or sign{zeros}.")
    values = {
        "n_nodes": graph.n_nodes,
        "n_records": len(events),
        "directed": events.directed,
        "bipartite": events.bipartite,
    }
    return Summary("Forecast of links", verdict, tuple(facts), tuple(notes), values)


def kind_in_words(graph: GrowingGraph) -> str:
    if graph.events.bipartite:
        return "bipartite: no node is both a source and a target"
    other = spell_options(directed=not graph.events.directed)
    return f"taken as {'directed' if graph.events.directed else 'undirected'} (otherwise give {other})"


def pairs_in_words(links: Links) -> str:
    return ", ".join(f"{pair} ({chance})" for pair, chance in links.in_words(_SHOWN)) or "none"
