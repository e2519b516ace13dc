"""The Markov stochastic block model, and the pieces of the published procedure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ergode.networks.sbm.plugin import (
        bayes_classifier,
        estimate_connectivity,
        estimate_stationary,
        estimate_transition,
        link_risk,
        plugin_classifier,
        plugin_links,
        posterior_links,
        posterior_newcomer,
        signal_to_noise,
    )
    from ergode.networks.sbm.sdp import Relaxation, relaxed_kmeans, sdp_labels

__all__ = [
    "Relaxation",
    "bayes_classifier",
    "estimate_connectivity",
    "estimate_stationary",
    "estimate_transition",
    "link_risk",
    "plugin_classifier",
    "plugin_links",
    "posterior_links",
    "posterior_newcomer",
    "relaxed_kmeans",
    "sdp_labels",
    "signal_to_noise",
]

# Loaded on first use, so that importing one module of this package does not load the others.
_MODULES = {
    "Relaxation": "sdp",
    "bayes_classifier": "plugin",
    "estimate_connectivity": "plugin",
    "estimate_stationary": "plugin",
    "estimate_transition": "plugin",
    "link_risk": "plugin",
    "plugin_classifier": "plugin",
    "plugin_links": "plugin",
    "posterior_links": "plugin",
    "posterior_newcomer": "plugin",
    "relaxed_kmeans": "sdp",
    "sdp_labels": "sdp",
    "signal_to_noise": "plugin",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
