"""The report on a fitted Markov random geometric graph, one function a section."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ergode import plot
from ergode.core.summary import Summary
from ergode.core.types import Floats
from ergode.networks.evaluation.backtest import Backtest
from ergode.networks.rgg.jumps import JumpTest
from ergode.networks.rgg.summary import (
    NO_SCALE,
    envelope_in_words,
    gap_in_words,
    has_jumps,
    jumps_in_words,
    shape_in_words,
)
from ergode.plot.rgg import MOST_DOTS, PATH
from ergode.report.networks.backtest import backtest_section
from ergode.report.networks.common import (
    NUMBERING,
    TEST_TITLE,
    forecast_links_section,
    how_to_read_pvalue,
    input_section,
    links_section,
)
from ergode.report.page import HtmlTable, Section, picture, render

if TYPE_CHECKING:
    from ergode.networks import MarkovRGG


def rgg_report(
    rgg: "MarkovRGG",
    test: JumpTest | None = None,
    *,
    backtest: Backtest | None = None,
    summary: Summary | None = None,
    name: str | None = None,
    steps: int = 1,
    links: Floats | None = None,
) -> str:
    """One offline HTML page about a fitted `MarkovRGG`. The other parameters are those of `sbm_report`.

    Examples
    --------
    >>> from ergode.networks.rgg import heaviside, simulate_rgg
    >>> from ergode.networks import MarkovRGG
    >>> rgg_report(MarkovRGG().fit(simulate_rgg(150, 3, heaviside, rng=0).graph))[:15]
    '<!doctype html>'
    """
    test = test or rgg.dynamics_test()
    sections = [
        _positions(rgg),
        _envelope(rgg),
        *([_latitude(rgg), _test(test)] if has_jumps(rgg) else []),
        _spectrum(rgg),
        _next_links(rgg, steps) if links is None else forecast_links_section(rgg.graph_, links),
        *([backtest_section(backtest)] if backtest else []),
        input_section(rgg.graph_),
    ]
    return render(summary or rgg.summary(test, steps), sections, name, NUMBERING)


def _positions(rgg: "MarkovRGG") -> Section:
    (n, d), ordered = rgg.positions_.shape, has_jumps(rgg)
    dots = "Each dot is a node." if n <= MOST_DOTS else f"The dots are {MOST_DOTS:,} of the {n:,} nodes."
    paragraphs = [
        f"The links alone gave each node a place on {shape_in_words(d)}. Only the angles between nodes have "
        f"a meaning: turning or mirroring the whole changes nothing. {dots}"
    ]
    if not rgg.scale_identified_:
        paragraphs.append(NO_SCALE)
    if d == 2:
        paragraphs.append(
            "The circle is cut open and stood upright, so the top and the bottom are one place."
        )
    else:
        paragraphs.append(
            f"The picture is a flat map with {'the last arrival' if ordered else 'one node'} at its centre. "
            "Every node stands at its true angle from that one, and the rim is the opposite point. "
            + (
                "As on a map of the world, distances near the rim are stretched."
                if d == 3
                else f"A page cannot hold {d} dimensions, so two other dots may look close and be far apart."
            )
        )
    if ordered:
        paragraphs.append(
            f"The line joins the last {min(PATH, n)} arrivals and ends at the diamond. Short steps mean that "
            "a newcomer tends to land near the one before."
        )
    caption = "The positions, and the path of the latest arrivals" if ordered else "The positions"
    draw = partial(picture, partial(plot.positions, rgg), caption)
    figure = draw(2.6, left=0.8, right=0.2, bottom=0.3) if d == 2 else draw(3.9, left=0.45, bottom=0.05)
    return Section("Where the nodes lie", paragraphs, [figure])


def _envelope(rgg: "MarkovRGG") -> Section:
    paragraphs = [
        "The curve, called the envelope, gives the chance that two nodes are linked from how close they are. "
        "Closeness is the cosine of the angle between them: 1 in the same place, −1 at opposite points. A "
        "curve that rises to the right means that neighbours link; one that falls means that opposites do.",
        f"Here the chance is {envelope_in_words(rgg)}."
        + " Few pairs lie near either end, so the curve is least sure there." * (rgg.dimension_ > 3),
    ]
    if np.isnan(rgg.envelope_(np.array([-1.0]))).any():
        paragraphs.append("The curve stops where no two nodes lie farther apart.")
    figure = picture(partial(plot.envelope, rgg), "The envelope", 2.2, left=0.85, bottom=0.65)
    return Section("Who links to whom", paragraphs, [figure])


def _latitude(rgg: "MarkovRGG") -> Section:
    paragraphs = [
        "The bars show how close each arrival lies to the one before, and the solid curve, called the "
        "latitude, smooths them. The dashed curve is the same for any two nodes, whatever their "
        "order. More weight on the right means that newcomers stay near the last arrival; on the left, that "
        "they avoid it.",
        f"Here {jumps_in_words(rgg)}.",
        "The spectral gap is the share of the walk's longest memory that fades with each arrival. "
        f"Here it is {gap_in_words(rgg)}.",
    ]
    caption = "The latitude against the closeness of any two nodes"
    figure = picture(partial(plot.latitude, rgg), caption, 2.2, left=0.7, bottom=0.65)
    return Section("How one arrival follows the last", paragraphs, [figure])


def _test(test: JumpTest) -> Section:
    if test.reason:
        return Section(TEST_TITLE, [test.reason])
    paragraphs = [
        "The positions were found without the order, so they cannot flatter it. The jumps between arrivals "
        f"were compared with those in {test.n_resamples:,} shuffled orders.",
        how_to_read_pvalue(test.pvalue, test.null, "the jumps are nothing like those of chance"),
    ]
    rows = [
        ("p-value", f"{test.pvalue:.2g}"),
        ("Effect size (total variation)", f"{test.effect_size:.2f}"),
        ("Mean closeness to the arrival before", f"{test.mean_jump:z.2f}"),
        ("The same in shuffled orders", f"{test.mean_jump_by_chance:z.2f}"),
    ]
    return Section(TEST_TITLE, paragraphs, tables=[HtmlTable(("The test", ""), rows)])


def _spectrum(rgg: "MarkovRGG") -> Section:
    d, used = rgg.dimension_, int(rgg.coordinates_.sum())
    paragraphs = [
        "Each mark is one pattern in the links, and its distance from zero (its eigenvalue) is the strength "
        "of that pattern. A sphere shows as a group of about equal strength, one for each dimension. The "
        "diamonds are the group that gave the positions."
    ]
    if rgg.method == "likelihood":
        paragraphs.append("Random links would give marks inside the grey band.")
    if not rgg.isolated_:
        paragraphs.append("The diamonds are no clear group, so the dimension and far distances are in doubt.")
    if used == d - 1:
        paragraphs.append(
            "There is one diamond fewer than dimensions: the last coordinate was derived from the rest."
        )
    if rgg.dimension != "auto":
        paragraphs.append(f"The dimension was set to {d}, not chosen from the data.")
    figure = picture(partial(plot.spectrum, rgg), "The spectrum", 2.2, left=0.8, right=0.2)
    return Section("How many dimensions?", paragraphs, [figure])


def _next_links(rgg: "MarkovRGG", steps: int) -> Section:
    last = rgg.positions_[~np.isnan(rgg.positions_[:, 0])][-1]

    def angle(i: int) -> str:
        degrees = np.degrees(np.arccos(np.clip(rgg.positions_[i] @ last, -1, 1)))
        return "unknown" if np.isnan(degrees) else f"{degrees:.0f}°"

    ahead = steps if has_jumps(rgg) else None
    heading = "Angle from the last arrival" + ", as drawn" * (not rgg.scale_identified_)
    return links_section(rgg.graph_, rgg.predict_links(steps), ahead, (heading, angle))
