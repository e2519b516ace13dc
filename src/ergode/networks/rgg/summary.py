"""A fitted geometric model in words, and as numbers for a file."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from ergode.core.stats.sphere import uniform_latitude
from ergode.core.summary import ALPHA, Summary, counted, percent, pvalue_in_words
from ergode.core.types import Floats
from ergode.networks.rgg.jumps import JumpTest, linked_steps
from ergode.networks.rgg.walk import mean_jump
from ergode.networks.summary import (
    NOT_WHY,
    graph_facts,
    graph_record,
    link_facts,
    order_notes,
    order_test_facts,
)

if TYPE_CHECKING:
    from ergode.networks.rgg.estimator import MarkovRGG

# The middles of equal cells of [-1, 1]. A density may be infinite at the ends.
GRID = np.arange(-199, 200, 2) / 200
# A graph is called sparse below this many links, or missing links, a node and a direction on the sphere.
_FEW_LINKS = 25
NO_SCALE = (
    "A flat space explains the links as well as the sphere does, so the nodes may cover any small part of "
    "it. Angles are known only up to a common factor, and the dimension is uncertain."
)


def has_jumps(rgg: "MarkovRGG") -> bool:
    return len(rgg.jumps_) > 0


def shape_in_words(dimension: int) -> str:
    return {2: "a circle", 3: "an ordinary sphere"}.get(dimension, f"a sphere in {dimension} dimensions")


def pair_products(rgg: "MarkovRGG") -> Floats:
    """The sorted inner products of all pairs among up to 400 of the nodes that have positions."""
    linked = np.flatnonzero(np.diff(rgg._placed.adjacency.indptr))
    points = rgg.positions_[linked[:: len(linked) // 400 + 1]]
    return np.sort((points @ points.T)[np.triu_indices(len(points), 1)]).clip(-1, 1)


def envelope_in_words(rgg: "MarkovRGG") -> str:
    """The envelope's mean over the nearest and the farthest tenth of pairs: its ends have few."""
    chances = np.clip(rgg.envelope_(pair_products(rgg)), 0, 1)
    tenth = len(chances) // 10 + 1
    near, far = (percent(float(np.nanmean(part))) for part in (chances[-tenth:], chances[:tenth]))
    typical = ", between nodes of typical activity" * bool(rgg.activity_.any())
    return f"{near} for the closest tenth of pairs, and {far} for the farthest tenth{typical}"


def jumps_in_words(rgg: "MarkovRGG") -> str:
    low, middle, high = np.quantile(np.degrees(np.arccos(np.clip(rgg.jumps_, -1, 1))), [0.25, 0.5, 0.75])
    apart = np.degrees(np.arccos(np.median(pair_products(rgg))))
    if not rgg.scale_identified_:
        return (
            f"the median jump from one arrival to the next is {middle / max(apart, 1e-9):.2g} times the "
            "median distance between two nodes"
        )
    if np.isfinite(rgg.spectral_gap_) and rgg.method == "likelihood":
        linked = np.diff(rgg._placed.adjacency.indptr) > 0
        fitted, clean = np.degrees(
            np.arccos(
                [
                    rgg.jumps_.mean(),
                    mean_jump(rgg.positions_[linked], linked_steps(rgg._placed).breaks[linked]),
                ]
            )
        )
        if abs(fitted - clean) >= 1:
            return (
                f"a typical jump from one arrival to the next is {clean:.0f}°, which noise in the fitted "
                f"positions blurs to {fitted:.0f}°; the median between any two nodes is {apart:.0f}°"
            )
    return (
        f"the median jump from one arrival to the next is {middle:.0f}°, and half lie between {low:.0f}° and "
        f"{high:.0f}°; the median between any two nodes is {apart:.0f}°"
    )


def gap_in_words(rgg: "MarkovRGG") -> str:
    if not rgg.scale_identified_:
        return "withheld, since it depends on the size of the angles, which the links do not tell"
    if np.isnan(rgg.spectral_gap_):
        return (
            "withheld, since the nodes cluster in a way that a walk with no favoured places does not explain"
        )
    return f"{rgg.spectral_gap_:#.2g}: 1 if arrivals are independent, near 0 if memory is long"


def summarize(rgg: "MarkovRGG", test: JumpTest | None, steps: int = 1) -> Summary:
    """The verdict, the main figures and the cautions. Without a `test`, nothing is claimed of the order."""
    how = "chosen from the data" if rgg.dimension == "auto" else "as asked"
    if rgg.dimension == "auto" and not rgg.isolated_:
        how += " as the best fit; the links do not establish the true dimension"
    facts = [
        *graph_facts(rgg.graph_),
        ("Dimension", f"{rgg.dimension_}, {how}"),
        ("Chance of a link", envelope_in_words(rgg)),
    ]
    if rgg.activity_.any():
        low, high = np.quantile(rgg.activity_[np.diff(rgg._placed.adjacency.indptr) > 0], [0.25, 0.75])
        odds = f"{np.exp(high - low):,.1f} times the odds of a link of one at the lower"
        facts.append(("Activity", f"at equal distances, a node at the upper quartile has {odds}"))
    if has_jumps(rgg):
        facts += [
            ("Fitted pattern", jumps_in_words(rgg)),
            ("Spectral gap", gap_in_words(rgg)),
            *order_test_facts(test),
        ]
    facts += link_facts(rgg.graph_, rgg.predict_links(steps), steps)
    return Summary("Geometry of a growing network", _verdict(rgg, test), tuple(facts), _notes(rgg, test))


def record(rgg: "MarkovRGG", test: JumpTest) -> dict[str, Any]:
    """The fit as named numbers and arrays. A graph without an order has no latitude."""
    ordered = has_jumps(rgg)
    return {
        "model": "geometric",
        **graph_record(rgg.graph_),
        "dimension": rgg.dimension_,
        "converged": rgg.converged_,
        "isolated": rgg.isolated_,
        "scale_identified": rgg.scale_identified_,
        "grid": GRID,
        "envelope": rgg.envelope_(GRID),
        "latitude": rgg.latitude_(GRID) if ordered else None,
        "uniform_latitude": uniform_latitude(GRID, rgg.dimension_),
        "spectral_gap": rgg.spectral_gap_ if ordered else None,
        "spectrum": rgg.spectrum_,
        "coordinates": np.flatnonzero(rgg.coordinates_),
        "dynamics_test": asdict(test),
    }


def _verdict(rgg: "MarkovRGG", test: JumpTest | None) -> str:
    n, lacking = rgg.graph_.n_nodes, int(np.isnan(rgg.positions_[:, 0]).sum())
    which = f"{n - lacking:,} of the" if lacking else "The"
    found = f"{which} {n:,} nodes were placed on {shape_in_words(rgg.dimension_)}"
    if not has_jumps(rgg):
        return f"{found}; without an order of arrival, nothing can be said of how they follow one another."
    if test is None or test.reason:
        return f"{found}."
    pvalue = pvalue_in_words(test.pvalue)
    if test.pvalue <= ALPHA:
        weakly = "weakly " * (test.effect_size < 0.1)
        return f"{found}, and the order of arrival is {weakly}related to their places ({pvalue})."
    return f"{found}, with no evidence that their order of arrival matters ({pvalue})."


def _notes(rgg: "MarkovRGG", test: JumpTest | None) -> tuple[str, ...]:
    graph, notes = rgg.graph_, []
    if rgg.method == "spectral":
        notes.append("The published procedure gives positions for any graph, even one that has no geometry.")
    if (lacking := np.isnan(rgg.positions_[:, 0])).any():
        alone = int((np.diff(graph.adjacency.indptr) == 0).sum())
        kinds = (alone, "without a link"), (int(lacking.sum()) - alone, "cut off from the largest piece")
        which = " or ".join(f"{counted(count, 'node')} {kind}" for count, kind in kinds if count)
        notes.append(f"No position is given for {which}, since no link tells where such a node lies.")
    if not rgg.isolated_:
        notes.append(
            "The eigenvalues that gave the positions are not one clear group. Near neighbours may "
            "be placed rightly while the dimension and the far distances are wrong."
        )
    if not rgg.scale_identified_:
        notes.append(NO_SCALE)
    if not rgg.converged_:
        notes.append(
            "The fit had not settled when it stopped, so the figures are approximate. "
            "Compare with another seed."
        )
    notes += order_notes(graph, "The jumps and the spectral gap")
    degree = 2 * graph.n_edges / graph.n_nodes
    if has_jumps(rgg) and min(degree, graph.n_nodes - 1 - degree) < _FEW_LINKS * (rgg.dimension_ - 1):
        notes.append(
            f"With {degree:,.0f} links a node, the positions may be noisy. Noise blurs the jumps "
            "(the latitude) towards those of chance, so the true pattern may be sharper."
        )
    if test is not None and test.pvalue <= ALPHA:
        notes.append(NOT_WHY)
    return tuple(notes)
