from copy import copy

import pytest

from ergode.networks import MarkovSBM, simulate_sbm


@pytest.fixture(scope="session")
def fitted():
    drawn = simulate_sbm(500, [[0.9, 0.1], [0.1, 0.9]], [[0.03, 0.005], [0.005, 0.03]], rng=1)
    sbm = MarkovSBM().fit(drawn.graph)
    return sbm, sbm.dynamics_test()


@pytest.fixture
def sbm(fitted):
    """Two sticky communities. A test may set its attributes."""
    return copy(fitted[0])


@pytest.fixture
def rejection(fitted):
    return fitted[1]
