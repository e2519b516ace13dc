"""The geometric model where nodes are not evenly spread: slow walks, and real networks beside blocks."""

import os
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import row, table
from ergode.core.stats.sphere import spectral_gap, uniform_latitude
from ergode.io import read_edges
from ergode.networks import MarkovRGG, NoGeometryError, choose_model, simulate_rgg
from ergode.networks.rgg import heaviside, posterior_links, rayleigh

ENVELOPES = heaviside, rayleigh(1, 1), lambda t: 1.0 * (t > 0.6), rayleigh(3, 1)


def slow_latitude(gap, d):
    """Von Mises-Fisher jumps with about this spectral gap."""
    return lambda r: np.exp((d - 1) / 2 / gap * (r - 1)) * uniform_latitude(r, d)


def measure(gap, d, envelope, n, seed):
    latitude = slow_latitude(gap, d)
    drawn = simulate_rgg(n, d, envelope, latitude, rng=seed)
    try:
        rgg = MarkovRGG(n_jobs=1).fit(drawn.graph)
    except NoGeometryError:
        return None
    products = (drawn.positions[::5] @ drawn.positions[::5].T).clip(-1, 1)
    return {
        "ratio": rgg.spectral_gap_ / spectral_gap(latitude, d),
        "right": rgg.dimension_ == d,
        "sure": rgg.isolated_,
        "envelope": np.sqrt(np.nanmean((rgg.envelope_(products) - envelope(products)) ** 2)),
        "links": np.abs(rgg.predict_links() - posterior_links(drawn.positions, envelope, latitude)).mean(),
    }


def slow_walks(seed):
    columns = "true gap", "graphs", "refused", "gap given", "gap over the truth", "right dimension"
    table("Slow walks", *columns, "wrong and not flagged", "envelope", "next links")
    for gap, sizes in ((0.1, [600]), (0.01, [1000]), (0.001, [1000])):
        cases = list(product((3, 4), ENVELOPES, sizes))
        runs = [measure(gap, *case, seed + i) for i, case in enumerate(cases)]
        fits = [run for run in runs if run]
        given = [fit for fit in fits if np.isfinite(fit["ratio"])]
        ratios = [fit["ratio"] for fit in given]
        row(
            gap,
            len(runs),
            len(runs) - len(fits),
            len(given),
            f"{min(ratios):.2f} to {max(ratios):.2f}" if given else "",
            sum(fit["right"] for fit in fits),
            sum(fit["sure"] and not fit["right"] for fit in fits),
            f"{np.median([fit['envelope'] for fit in given]):.3f}" if given else "",
            f"{np.median([fit['links'] for fit in fits]):.3f}",
        )


def against_blocks(graphs, seed):
    table(
        "Held-out log-loss, three splits",
        "network",
        "blocks",
        "geometry",
        "geometry wins",
        "refused",
    )
    for name, graph in graphs.items():
        losses = [choose_model(graph, rng=seed + i).log_loss for i in range(3)]
        both = np.array([[loss["blocks"], loss["geometric"]] for loss in losses if loss]).reshape(-1, 2)
        means = [f"{mean:.4f}" for mean in both.mean(0)] if len(both) else ["", ""]
        row(name, *means, int((both[:, 1] < both[:, 0]).sum()), 3 - len(both))


def run(seed):
    from benchmarks.real import COLLEGE, SCHOOL

    slow_walks(seed)
    contacts = {"High school 2012": SCHOOL, "Primary school": SCHOOL.with_name("Primary_School.csv")}
    graphs = {name: read_edges(path, time=1, source=2, target=3) for name, path in contacts.items()}
    graphs["CollegeMsg"] = read_edges(COLLEGE)
    email = Path(os.environ.get("NETWORK_DATA", ""), "email_eu_core", "email-Eu-core.txt")
    against_blocks(
        graphs | ({"email-Eu-core": read_edges(email, order="none")} if email.exists() else {}), seed
    )
    if not email.exists():
        print("\nemail-Eu-core was skipped, since it is not under NETWORK_DATA.")
