"""A Dask cluster of two worker processes on loopback gives the results of this machine."""

import json
import os
import socket
import sys
import time
from collections import Counter
from functools import partial

import dask
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import triu

from ergode.cli import run
from ergode.cli.cluster import on_cluster
from ergode.core.errors import InputError
from ergode.core.runtime import parallel
from ergode.core.runtime.parallel import Resident, parallel_map, replicate
from ergode.curves import ProjectionRegressor
from ergode.networks import (
    DynamicSBM,
    GrowingGraph,
    LinkForecaster,
    MarkovRGG,
    MarkovSBM,
    simulate_rgg,
    simulate_sbm,
)
from ergode.networks.forecast.review import review
from ergode.networks.rgg import heaviside, rising_latitude

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    return partial(joblib.parallel_config, backend="dask", client=client)


@pytest.fixture
def sent(monkeypatch):
    """The names of the functions that went to the cluster, with their numbers of items."""
    names, on_dask = Counter(), parallel._on_dask

    def spy(backend, function, items):
        names[getattr(function.function, "func", function.function).__name__] += len(items)
        return on_dask(backend, function, items)

    monkeypatch.setattr(parallel, "_on_dask", spy)
    return names


@pytest.fixture(scope="module")
def blocks():
    """A weak signal, so that the search tries many starts; nodes arrive with their first edge."""
    same = np.eye(3, dtype=bool)
    drawn = simulate_sbm(600, np.where(same, 0.9, 0.05), np.where(same, 0.03, 0.006), rng=0)
    source, target = triu(drawn.graph.adjacency).nonzero()
    return GrowingGraph.from_edges(source, target, target)


def test_items_run_on_both_workers_and_keep_their_order(client, cluster):
    def where(item):
        time.sleep(0.05)
        return item, os.getpid(), parallel_map(lambda _: os.getpid(), range(2), 2)

    with cluster():
        items, processes, nested = zip(*parallel_map(where, range(12)), strict=True)
    assert items == tuple(range(12))
    assert set(processes) == set(client.run(os.getpid).values())
    assert nested == tuple([process] * 2 for process in processes)


def test_large_data_travel_once_and_are_freed(client, cluster):
    class Counted:
        pickled = 0

        def __reduce__(self):
            Counted.pickled += 1
            return np.arange, (10**6,)

    function = Resident(partial(np.take, Counted()))
    with cluster():
        assert parallel_map(function, range(20)) + parallel_map(function, range(20, 40)) == list(range(40))
    assert Counted.pickled == 1
    del function
    deadline = time.monotonic() + 10
    while any(client.has_what().values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(client.has_what().values())


def test_an_error_on_a_worker_reaches_the_caller(cluster):
    with cluster(), pytest.raises(InputError, match="n_jobs"):
        parallel_map(lambda n_jobs: parallel_map(abs, [1], n_jobs), [1, 0])


def test_the_block_model_gives_the_same_numbers(blocks, cluster, sent):
    def analyse():
        sbm = MarkovSBM().fit(blocks)
        return sbm.membership_, sbm.scores_, sbm.transition_se_, sbm.dynamics_test(99), sbm.backtest().gains

    local = analyse()
    assert not sent
    with cluster():
        np.testing.assert_equal(analyse(), local)
    assert set(sent) == {"_refined", "gap", "_batch", "_fold"}


def test_the_forecaster_gives_the_same_numbers(blocks, cluster, sent):
    def analyse():
        model = LinkForecaster().fit(blocks)
        return model.newcomer_backtest().gains, str(review(model))

    local = analyse()
    with cluster():
        np.testing.assert_equal(analyse(), local)
    assert sent["_fold"] == 4
    assert sent["_attempt"] == 3


def test_the_searches_of_a_real_network_give_the_same_levels(cluster, sent):
    networkx = pytest.importorskip("networkx")
    graph = GrowingGraph.from_networkx(networkx.les_miserables_graph())
    local = MarkovSBM().fit(graph)
    with cluster():
        remote = MarkovSBM().fit(graph)
    np.testing.assert_equal((remote.levels_, remote.membership_), (local.levels_, local.membership_))
    assert sent["_close_knit"] > 1 and sent["_finer"] > 1


def test_periods_give_the_same_communities(blocks, cluster, sent):
    source, target = triu(blocks.adjacency).nonzero()
    graph = GrowingGraph.from_edges(source, target, np.arange(len(source)) % 2)
    local = DynamicSBM("each", 3).fit(graph)
    with cluster():
        np.testing.assert_equal(DynamicSBM("each", 3).fit(graph).membership_, local.membership_)
    assert sent == {"cluster": 3, "_followed": 2}


def test_the_published_sweep_over_k_gives_the_same_labels(cluster, sent):
    graph = simulate_sbm(60, [[0.9, 0.1], [0.1, 0.9]], [[0.7, 0.1], [0.1, 0.7]], rng=0).graph
    fit = partial(MarkovSBM(method="sdp", max_communities=3).fit_predict, graph)
    local = fit()
    with cluster():
        assert np.array_equal(fit(), local)
    assert sent == {"_solve": 3}


def test_the_geometric_model_gives_the_same_numbers(cluster, sent):
    graph = simulate_rgg(200, 3, heaviside, rising_latitude, rng=0).graph

    def analyse():
        rgg = MarkovRGG().fit(graph)
        return rgg.positions_, rgg.dynamics_test(99), rgg.backtest().gains

    local = analyse()
    with cluster():
        np.testing.assert_equal(analyse(), local)
    assert set(sent) == {"rate", "_batch", "_fold"}


def test_the_command_writes_the_same_results(blocks, client, sent, tmp_path):
    source, target = triu(blocks.adjacency).nonzero()
    rows = np.column_stack([source, target, target])
    np.savetxt(tmp_path / "edges.csv", rows, "%d", ",", header="source,target,time", comments="")
    command = ["network", str(tmp_path / "edges.csv"), "--communities", "3", "--out"]
    assert run([*command, str(tmp_path / "here")]) == 0
    assert run([*command, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    assert sent["_refined"] and sent["_batch"]
    for name, read in (("summary.json", json.loads), ("nodes.csv", str), ("links.csv", str)):
        assert read((tmp_path / "here" / name).read_text()) == read((tmp_path / "there" / name).read_text())


def test_a_cluster_that_cannot_work_is_refused_in_one_line(monkeypatch):
    def refusal(address):
        with pytest.raises(InputError) as caught, on_cluster(address):
            pass
        assert "\n" not in str(caught.value)
        return str(caught.value)

    monkeypatch.setattr("ergode.cli.cluster._PATIENCE", 0.3)
    assert "HOST:PORT" in refusal("")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "No Dask scheduler answers" in refusal(address := f"127.0.0.1:{silent.getsockname()[1]}")
        silent.listen()
        assert "No Dask scheduler answers" in refusal(address)
        with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty:
            assert "has no workers" in refusal(empty.scheduler_address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert ".[cluster]" in refusal(address)


def test_replicates_survive_the_death_of_the_worker_that_holds_the_data(cluster, tmp_path):
    data, home = np.random.default_rng(0).random(10**5), os.getpid()

    def draw(rng, size):
        if os.getpid() != home and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return rng.choice(data, size).sum()

    local = replicate(draw, 100, 0, batch=10)
    with cluster():
        assert replicate(draw, 100, 0, batch=10) == local
    assert (tmp_path / "died").exists()


def test_a_fit_survives_the_death_of_a_worker(blocks, client, cluster, monkeypatch):
    client.wait_for_workers(2, timeout=30)
    processes, gather, victims = client.run(os.getpid), client.gather, []

    def kill_one(futures):
        """The first results are ready, and a worker dies with them and with the graph."""
        if not victims:
            gather(futures)
            victims.append(processes[client.who_has(futures)[futures[0].key][0]])
            os.kill(victims[0], 9)
        return gather(futures)

    monkeypatch.setattr(client, "gather", kill_one)
    with cluster():
        survivor = MarkovSBM().fit(blocks)
    assert victims and victims[0] not in client.run(os.getpid, on_error="ignore").values()
    assert np.array_equal(survivor.membership_, MarkovSBM().fit(blocks).membership_)


def test_curves_from_dask_arrays_and_parquet_files(client, tmp_path, capsys):
    import dask.array as da

    rng = np.random.default_rng(0)
    X = rng.random((120_000, 1))
    y, grid = np.sin(7 * X[:, 0]) + rng.normal(size=120_000), np.linspace(0, 1, 20)
    arrays = da.from_array(X, 40_000), da.from_array(y, 40_000)
    with dask.config.set(scheduler="synchronous"):
        local = ProjectionRegressor().fit(*arrays).predict(grid)
    with dask.config.set(scheduler=client.get):
        np.testing.assert_array_equal(ProjectionRegressor().fit(*arrays).predict(grid), local)
    for k in range(3):
        rows = slice(40_000 * k, 40_000 * (k + 1))
        pd.DataFrame({"x": X[rows, 0], "y": y[rows]}).to_parquet(tmp_path / f"{k}.parquet")
    assert_same_output(["curve", str(tmp_path)], client, capsys)


def test_chains_and_the_joint_test(client, tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    table.to_csv(file := tmp_path / "draws.csv", index=False)
    assert_same_output(["chain", str(file), "--law", "norm(0, 1)"], client, capsys)
    table.assign(y=1 * (table.a + table.b + 3 * rng.normal(size=300) > 0)).to_csv(file, index=False)
    assert_same_output(["select", str(file), "-y", "y", "--joint"], client, capsys)


def assert_same_output(arguments, client, capsys):
    assert run(arguments) == 0
    local = capsys.readouterr().out
    assert run([*arguments, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == local


def test_a_cluster_without_workers_is_given_up_after_joblibs_time_limit():
    with (
        distributed.LocalCluster(n_workers=0, silence_logs=50, **LOOPBACK) as empty,
        distributed.Client(empty, set_as_default=False) as client,
        joblib.parallel_config(backend="dask", client=client, wait_for_workers_timeout=0.2),
        pytest.raises(TimeoutError, match="no worker"),
    ):
        parallel_map(abs, [1, 2])
