"""The link forecaster and the recommender."""

from copy import copy
from functools import cache, partial
from heapq import nlargest

import numpy as np

import ergode
from benchmarks.cases import Level, Speed
from benchmarks.cases.files import bought
from benchmarks.forecast.simulate import EFFECTS, HALF_LIVES, simulate
from benchmarks.forecast.speed import draw
from benchmarks.real import COLLEGE
from ergode.io import read_edges
from ergode.networks import LinkForecaster, Recommender


@cache
def college():
    return read_edges(COLLEGE)


@cache
def fitted():
    return LinkForecaster().fit(college())


def on_college(name, run, prepare=lambda *_: fitted(), **peer):
    return Speed(f"{name}, CollegeMsg", (59_835,), prepare, run, unit="records", **peer)


def score_latest(model):
    events, last = model.graph_.events, slice(-2000, None)
    return model.score_links(events.source[last], events.target[last], events.time[last])


def missing_links(adjacency):
    return LinkForecaster().fit(adjacency).forecast()


def by_adamic_adar(adjacency):
    import networkx

    scores = networkx.adamic_adar_index(networkx.from_scipy_sparse_array(adjacency))
    return nlargest(100, scores, key=lambda scored: scored[2])


def save_and_load(data):
    model, path = data
    model.save(path)
    return ergode.load(path)


SPEED = [
    on_college("LinkForecaster.fit", LinkForecaster().fit, lambda *_: college()),
    on_college(
        "fit and forecast", lambda graph: LinkForecaster().fit(graph).forecast("7d"), lambda *_: college()
    ),
    on_college("recommend", lambda model: model.recommend(9)),
    on_college("score_links of 2,000 rows", score_latest),
    # The effects are kept once they are computed, so each run takes a copy without them.
    on_college("effects_", lambda model: copy(model).effects_),
    on_college("backtest", lambda model: model.backtest("7d")),
    on_college("predict_newcomer_links", lambda model: model.predict_newcomer_links()),
    on_college("save and load", save_and_load, lambda n, seed, folder: (fitted(), folder / "model.ergode")),
    Speed(
        "missing links, CollegeMsg's first nodes",
        (1_000,),
        lambda n, *_: college().adjacency[:n, :n],
        missing_links,
        "networkx Adamic-Adar, no probabilities",
        by_adamic_adar,
        "nodes",
    ),
    Speed(
        "LinkForecaster.fit, hubs and bursts",
        (1_000, 1_000_000),
        lambda n, seed, _: draw(n, np.random.default_rng(seed)),
        LinkForecaster().fit,
        unit="records",
    ),
    Speed("Recommender", (20_000, 200_000), bought, lambda purchases: Recommender().fit(purchases)),
    on_college(
        "ergode forecast --out", None, lambda n, seed, folder: ["forecast", COLLEGE, "--out", folder / "out"]
    ),
]

NO_EFFECT = "reciprocity", "shared partners", "same team"


@cache
def effects(seed):
    found = LinkForecaster(seed).fit(simulate(50, 4000, seed)[0]).effects_
    return {name: effect for name, effect in found.items() if name in EFFECTS and not effect.reason}


def effects_covered(seed):
    return [effect.low < EFFECTS[name] < effect.high for name, effect in effects(seed).items()]


def half_lives_covered(seed):
    lives = ((HALF_LIVES[name], effect) for name, effect in effects(seed).items() if name in HALF_LIVES)
    return [own.half_life_low < truth < own.half_life_high for truth, own in lives if own.half_life > 0]


def false_effects(n_nodes, seed):
    """Sources differ in how much they repeat themselves, which the model does not know."""
    habits = np.random.default_rng(seed).uniform(0, 2, n_nodes)
    graph, _ = simulate(n_nodes, 4000, seed, EFFECTS | dict.fromkeys(NO_EFFECT, 0) | {"repetition": habits})
    found = LinkForecaster(seed).fit(graph).effects_
    return [not found[name].low < 0 < found[name].high for name in NO_EFFECT if not found[name].reason]


def count_covered(n_records, seed):
    backtest = LinkForecaster(seed).fit(draw(n_records, np.random.default_rng(seed))).backtest()
    return backtest.low <= backtest.observed <= backtest.high


OWN_MODEL = "its own model, 50 nodes and 4,000 records"
LEVELS = [
    Level("effects_, interval of an effect", OWN_MODEL, 0.95, 60, effects_covered),
    Level("effects_, interval of a half-life", OWN_MODEL, 0.95, 60, half_lives_covered),
    *(
        Level(
            "effects_, an effect that is 0",
            f"{n} sources with unequal habits",
            0.05,
            60,
            partial(false_effects, n),
        )
        for n in (12, 50)
    ),
    Level(
        "forecast, number of links", "hubs and bursts, 2,000 records", 0.9, 30, partial(count_covered, 2000)
    ),
]
