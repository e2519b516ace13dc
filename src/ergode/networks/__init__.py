"""Growing networks: their communities, how each arrival follows the last, and the next links."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ergode.networks.agreement import misclassification
    from ergode.networks.backtest import Backtest
    from ergode.networks.dynamics import DynamicsTest
    from ergode.networks.graph import GrowingGraph
    from ergode.networks.sbm.estimator import MarkovSBM
    from ergode.networks.sbm.simulate import SimulatedSBM, simulate_sbm

__all__ = [
    "Backtest",
    "DynamicsTest",
    "GrowingGraph",
    "MarkovSBM",
    "SimulatedSBM",
    "misclassification",
    "simulate_sbm",
]

# Loaded on first use, so that reading a file does not wait for scikit-learn.
_MODULES = {
    "Backtest": "backtest",
    "DynamicsTest": "dynamics",
    "GrowingGraph": "graph",
    "MarkovSBM": "sbm.estimator",
    "SimulatedSBM": "sbm.simulate",
    "misclassification": "agreement",
    "simulate_sbm": "sbm.simulate",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
