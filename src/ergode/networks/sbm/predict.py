"""The probability that a coming node links to each present one."""

import numpy as np

from ergode.core.types import Bools, Floats


def link_probabilities(
    membership: Floats,
    theta: Floats,
    transition: Floats,
    connectivity: Floats,
    last_evidence: Floats,
    last_breaks: Bools,
    steps: int,
) -> Floats:
    """For each node i, the sum over a, b of P(c_i = a, c_new = b) min(1, θ_i Q[a, b]).

    The labels of the last nodes are not independent of the newcomer's, so their joint law is taken from the
    chain, for as far back as it matters and `last_evidence` reaches.
    """
    ahead = np.linalg.matrix_power(transition, steps)
    ahead /= ahead.sum(1, keepdims=True)
    newcomer = membership[-1] @ ahead
    probabilities = theta * (membership @ (connectivity @ newcomer))
    for i in np.flatnonzero(theta * connectivity.max() > 1).tolist():
        probabilities[i] = membership[i] @ np.minimum(theta[i] * connectivity, 1) @ newcomer
    # ahead[a, b] is proportional to P(c_new = b and the evidence after i | c_i = a).
    for i in range(-1, -len(last_evidence) - 1, -1):
        given = ahead / ahead.sum(1, keepdims=True)
        probabilities[i] = membership[i] @ (given * np.minimum(theta[i] * connectivity, 1)).sum(1)
        if last_breaks[i] or np.ptp(given, axis=0).max() < 1e-9:
            break
        ahead = transition @ (last_evidence[i, :, None] * ahead)
        ahead /= ahead.sum()
    return probabilities
