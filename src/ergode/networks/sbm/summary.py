"""A fitted block model in words, and as numbers for a file."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ergode.core.columns.lookup import bare_name
from ergode.core.options import spell_options
from ergode.core.summary import Summary, counted, percent, printable
from ergode.core.types import Floats, Ints
from ergode.networks.blocks.sparse import as_sparse
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.graph.roles import WEIGHT
from ergode.networks.sbm.description import Agreement
from ergode.networks.sbm.dynamics import DynamicsTest
from ergode.networks.sbm.dynamics.words import order_cautions, order_facts, order_record, order_verdict
from ergode.networks.sbm.revision import SURE
from ergode.networks.sbm.settings import MOST_COMMUNITIES
from ergode.networks.summary import Facts, graph_facts, graph_record, link_facts

if TYPE_CHECKING:
    from ergode.networks.sbm.estimator import MarkovSBM

# What each thing that a fit may use is called, and what is made of it.
USES = {
    "direction": ("the links' direction", "Each node has its own activity as a source and as a target."),
    "repeats": (
        "how often each pair is recorded",
        "A pair counts by the logarithm of its number of records, so that a few close pairs do not decide.",
    ),
    "weights": (
        "the weights",
        "A pair counts by the logarithm of its total weight, so that a few heavy pairs do not decide.",
    ),
    "signs": (
        "the signs",
        "Negative links have rates of their own, and are left out of all counts of links.",
    ),
    "sides": ("the two sides", "No node is both a source and a target, so no community mixes the two."),
    "age": (
        "the nodes' ages",
        "Links depend on how far apart two nodes arrived, so old and young nodes are not communities.",
    ),
}
# Larger matrices are left out of summary.json.
_MOST_RECORDED = 256


def has_dynamics(sbm: "MarkovSBM") -> bool:
    """Whether the fit has a chain to speak of: an order, and more than one community."""
    return sbm.n_communities_ > 1 and not sbm.graph_.breaks.all()


def sizes(sbm: "MarkovSBM") -> Ints:
    """The number of nodes that each community is likeliest for."""
    return np.bincount(sbm.labels_, minlength=sbm.n_communities_)


def certainty(sbm: "MarkovSBM") -> Floats:
    """For each node, the probability of its likeliest community."""
    return sbm.membership_[np.arange(len(sbm.labels_)), sbm.labels_]


def is_divided(sbm: "MarkovSBM") -> bool:
    """Whether there are levels below the leading one."""
    return sbm.leading_level_ < len(sbm.levels_) - 1


def group_certainty(sbm: "MarkovSBM") -> Floats:
    """For each node, the probability of its group at the leading level."""
    if not is_divided(sbm):
        return certainty(sbm)
    parent, rows = np.zeros(sbm.n_communities_, np.intp), as_sparse(sbm.membership_).tocoo()
    parent[sbm.labels_] = sbm.groups_
    same = parent[rows.col] == sbm.groups_[rows.row]
    return np.bincount(rows.row, rows.data * same, len(sbm.labels_)).astype(np.float64).clip(max=1)


def _linked(sbm: "MarkovSBM", values: Floats) -> Floats:
    return values[np.diff(sbm.links_.indptr) > 0]


def lead_noun(sbm: "MarkovSBM", plural: bool = False) -> str:
    """The parts of the leading level are communities if it is the finest, and otherwise groups of them."""
    return (("group", "groups"), ("community", "communities"))[not is_divided(sbm)][plural]


def summarize(sbm: "MarkovSBM", test: DynamicsTest | None, steps: int = 1) -> Summary:
    """The verdict, the main figures and the cautions. Without a `test`, nothing is claimed of the order."""
    graph, k, counts = sbm.graph_, sbm.n_communities_, np.bincount(sbm.groups_)
    how = "chosen from the data" if sbm.n_communities == "auto" else "as asked"
    facts = [
        *graph_facts(as_read(sbm)),
        *_use_facts(sbm),
        (
            lead_noun(sbm, True).title(),
            f"{len(counts)}, {how}{', allowing for unequal activity' * sbm.degree_corrected_}",
        ),
    ]
    if k > 1:
        listed = ", ".join(f"{count:,}" for count in counts)
        linked = np.diff(sbm.links_.indptr) > 0
        sure = percent((group_certainty(sbm)[linked] >= SURE).mean())
        nodes = "nodes" if linked.all() else "linked nodes"
        fewest, most = int(counts.min()), int(counts.max())
        span = f"from {fewest:,} to {most:,} nodes" if fewest < most else f"{counted(most, 'node')} each"
        facts += [
            ("Sizes", f"{listed} nodes" if len(counts) <= 8 else span),
            ("Certainty", f"{sure} of the {nodes} are placed with a probability of {SURE:.0%} or more"),
        ]
    if len(sbm.levels_) > 1:
        ends = (int(sbm.levels_[end].max()) + 1 for end in (0, -1))
        facts.append(("Levels", "{}, from {} to {} groups".format(len(sbm.levels_), *ends)))
    if is_divided(sbm):
        share = percent(float(_linked(sbm, certainty(sbm)).mean()))
        facts.append(("Finest level", f"a node is in its community with a probability of {share} on average"))
    if sbm.moved_ is not None:
        facts.append(("Last update", _moves(sbm)))
    if has_dynamics(sbm):
        facts += order_facts(sbm, test)
    facts += link_facts(graph, sbm.predict_links(steps), steps)
    return Summary("Communities of a growing network", _verdict(sbm, test), tuple(facts), _notes(sbm, test))


def as_read(sbm: "MarkovSBM") -> GrowingGraph:
    """The graph, without calling ignored what the fit used or what describes its groups."""
    graph = sbm.graph_
    ignored = [each for each in graph.folded.ignored if not each.startswith("node ")]
    if {"weights", "signs"} & set(sbm.used_) or sbm.links_.nnz < graph.adjacency.nnz:
        ignored = [each for each in ignored if bare_name(each.split("'")[-2:][0]) not in {*WEIGHT, "weights"}]
    return replace(graph, folded=replace(graph.folded, ignored=tuple(ignored)))


def _use_facts(sbm: "MarkovSBM") -> Facts:
    graph, used = sbm.graph_, [USES[name][0] for name in USES if name in sbm.used_]
    used += ["the known labels"] * (sbm.known_labels is not None) + ["the attributes"] * bool(sbm.attributes)
    facts = [("Also used", ", ".join(used))] if used else []
    if not used and graph.has_details and (graph.events.weight is not None or graph.events.directed):
        facts.append(("Also used", "nothing but which pairs are linked"))
    if lost := graph.n_edges - sbm.links_.nnz // 2:
        facts.append(("Not links", f"{counted(lost, 'pair')} of these, whose weight is 0 or less"))
    return facts


def _moves(sbm: "MarkovSBM") -> str:
    moved = sbm.moved_
    if not moved:
        return "no earlier node changed its community"
    names = [printable(sbm.graph_.name_of(node), 40) for node in moved.node[np.argsort(-moved.certainty)[:5]]]
    sure, more = int((moved.certainty >= SURE).sum()), ", ..." * (len(moved) > len(names))
    count = counted(len(moved), "earlier node")
    return f"{count} changed community, {sure:,} of them sure: {', '.join(names)}{more}"


def agreement_in_words(sbm: "MarkovSBM", found: Agreement) -> str:
    best, words = (
        int(found.by_level.argmax()),
        f"{found.index:.2f} by the adjusted Rand index (0 is chance, 1 is exact)",
    )
    if found.by_level[best] > found.index + 0.005:
        words += f"; level {best}, with {sbm.levels_[best].max() + 1} groups, has {found.by_level[best]:.2f}"
    return words + "; the fit was given this column, so that is no check of it" * found.informed


def record(sbm: "MarkovSBM", test: DynamicsTest) -> dict[str, Any]:
    """The fit as named numbers and arrays."""
    graph = sbm.graph_
    numbers = {
        "model": "blocks",
        **graph_record(graph),
        "n_communities": sbm.n_communities_,
        "degree_corrected": sbm.degree_corrected_,
        "converged": sbm.converged_,
        "sizes": sizes(sbm),
        "proportions": sbm.proportions_,
        **order_record(sbm),
        "connectivity": sbm.connectivity_,
        "connectivity_se": sbm.connectivity_se_,
        "scores": sbm.scores_,
        "dynamics_test": asdict(test),
        "used": sbm.used_,
        "levels": [labels.max() + 1 for labels in sbm.levels_],
        "leading_level": sbm.leading_level_,
        "groups": [asdict(group) for group in sbm.describe()],
        "moved": None if sbm.moved_ is None else asdict(sbm.moved_),
    }
    large = sbm.n_communities_ > _MOST_RECORDED
    return {
        key: None if large and getattr(value, "ndim", 0) == 2 else value for key, value in numbers.items()
    }


def _verdict(sbm: "MarkovSBM", test: DynamicsTest | None) -> str:
    nodes, k = f"{sbm.graph_.n_nodes:,} nodes", sbm.n_communities_
    chosen = sbm.n_communities == "auto" and sbm.max_communities != 1
    if k == 1:
        if chosen and "age" in sbm.used_:
            return f"No communities were found: among the {nodes}, only old and young ones link differently."
        if chosen:
            return f"No communities were found: one group describes the {nodes} best."
        return f"The {nodes} were treated as one community, as asked."
    if chosen:
        groups, communities = (
            f"{sbm.groups_.max() + 1:,} groups",
            f"{'at least ' * _at_limit(sbm)}{k:,} communities",
        )
        if not is_divided(sbm):
            found = f"The {nodes} fall into {communities}"
        elif np.median(_linked(sbm, certainty(sbm))) >= SURE:
            found = f"The {nodes} fall into {groups}, and within those into {communities}"
        else:
            found = f"The {nodes} fall into {groups}, whose division into smaller communities is uncertain"
    else:
        found = f"The {nodes} were divided into {k} communities, as asked"
    return found + order_verdict(sbm, test)


def _at_limit(sbm: "MarkovSBM") -> bool:
    return sbm.n_communities == "auto" and sbm.n_communities_ > max(
        0.9 * (sbm.max_communities or MOST_COMMUNITIES), 1
    )


def _notes(sbm: "MarkovSBM", test: DynamicsTest | None) -> tuple[str, ...]:
    graph, k, notes = sbm.graph_, sbm.n_communities_, []
    if not sbm.converged_:
        notes.append(
            "The fit had not settled when it stopped, so the figures are approximate. "
            "Compare with another seed, or ask for fewer communities."
        )
    if _at_limit(sbm):
        more = spell_options(max_communities=min(2 * k, MOST_COMMUNITIES))
        advice = f" Allow more with {more}." if k < MOST_COMMUNITIES else ""
        notes.append(
            f"The search reached its limit of {sbm.max_communities or MOST_COMMUNITIES} communities, "
            f"so there may be more.{advice}"
        )
    if k > 1 and (alone := int((np.diff(sbm.links_.indptr) == 0).sum())) > 0.05 * graph.n_nodes:
        notes.append(
            f"{alone:,} nodes have no links, so their communities are guesses, most often the largest."
        )
    if graph.n_nodes < 30:
        notes.append(f"With only {graph.n_nodes} nodes, even real communities or patterns can go unseen.")
    return (*notes, *order_cautions(sbm, test))
