import csv

import pytest

from ergode.cli import run
from ergode.networks import simulate_sbm


@pytest.fixture(scope="session")
def drawn():
    return simulate_sbm(120, [[0.9, 0.1], [0.1, 0.9]], [[0.3, 0.02], [0.02, 0.3]], rng=3)


@pytest.fixture
def edges(tmp_path, drawn):
    """Save the network under any ids. A loop marks each arrival, so the times give the true order."""

    def save(ids=(), name="edges.csv"):
        ids = [*ids, *(f"n{i}" for i in range(len(ids), 120))]
        pairs = [(i, j) for i, j in zip(*drawn.graph.adjacency.nonzero(), strict=True) if i > j]
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            rows = [(ids[i], ids[j], i) for i, j in [*pairs, *((i, i) for i in range(120))]]
            csv.writer(file).writerows([("source", "target", "time"), *rows])
        return tmp_path / name

    return save


@pytest.fixture
def ergode(capsys):
    """Run the command in this process; return its status, output and errors."""
    return lambda *arguments: (run(list(map(str, arguments))), *capsys.readouterr())
