"""The forecaster's fitted state and its predictions, on a timeline's own numbers for nodes and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp, stdtrit

from ergode.core.types import Bools, Floats, Ints
from ergode.networks.forecast.choice import ChoiceModel
from ergode.networks.forecast.history.candidates import Candidates, is_among
from ergode.networks.forecast.history.features import Features, time_scales
from ergode.networks.forecast.history.timeline import UNKNOWN, Timeline, pair_ends, pair_key
from ergode.networks.forecast.horizon.model import Cut, HorizonModel, Training, stretch_for
from ergode.networks.forecast.horizon.trend import Volume, forecast_volume
from ergode.networks.summary import largest

# Without times, the share of the true links that is taken to be missing.
MISSING_SHARE = 0.1
# The statistics that mean nothing when the times were made up.
_TIMELY = "count", "age", "gap", "turns", "rank", "recent"
_KEPT_HORIZONS = 64


@dataclass(frozen=True, eq=False)
class LinkModel:
    """Without times, the records stand in a random order and there is no `choice`.

    Attributes
    ----------
    timeline : Timeline
    scales : array
        The time scales of the decayed counts.
    choice : ChoiceModel or None
    attributes : mapping from name to array of shape (n_nodes,)
        Codes of the nodes' categories, negative where missing.
    seed : int
    """

    timeline: Timeline
    scales: Floats
    choice: ChoiceModel | None
    attributes: dict[str, Ints]
    seed: int

    @classmethod
    def fit(
        cls, timeline: Timeline, timed: bool, attributes: dict[str, Ints], seed: int, workers: int
    ) -> Self:
        features = Features(timeline, time_scales(timeline))
        choice = ChoiceModel.fit(features, np.random.default_rng([seed, 0]), workers) if timed else None
        return cls(timeline, features.scales, choice, attributes, seed)._starting_from(features)

    def continued(self, timeline: Timeline, attributes: dict[str, Ints]) -> Self:
        """The same weights at the end of a longer timeline."""
        model, n = type(self)(timeline, self.scales, self.choice, attributes, self.seed), len(self.timeline)
        same = all(
            np.array_equal(getattr(timeline, name)[..., :n], getattr(self.timeline, name))
            for name in ("ends", "time", "copies")
        )
        return model._starting_from(self.features.continued(timeline)) if same else model

    def _starting_from(self, features: Features) -> Self:
        self.__dict__["_ending"] = _Ending(features, self.attributes, self.rng(1))
        return self

    def rng(self, purpose: int) -> np.random.Generator:
        """Random numbers for work after the fit, the same whenever it is asked for."""
        return np.random.default_rng([self.seed, purpose])

    # All of these follow from the timeline, so a saved model leaves them out.
    @cached_property
    def _ending(self) -> "_Ending":
        return _Ending(Features(self.timeline, self.scales), self.attributes, self.rng(1))

    @property
    def features(self) -> Features:
        return self._ending.features

    @property
    def candidates(self) -> Candidates:
        return self._ending.candidates

    @property
    def end(self) -> Cut:
        return self._ending.cut

    @cached_property
    def _horizons(self) -> dict[float | None, tuple[HorizonModel, Volume]]:
        return {}

    def outlook(self, horizon: float | None) -> "Outlook":
        """The predictions for a horizon, or with None for missing links. The latest few fits are kept."""
        if (found := self._horizons.get(horizon)) is None:
            if len(self._horizons) >= _KEPT_HORIZONS:
                self._horizons.clear()
            (outlook,) = self.outlooks(horizon, [()])
            found = self._horizons[horizon] = outlook.fit, outlook.volume
        return Outlook(self.end, self.candidates, *found, horizon is None)

    def outlooks(self, horizon: float | None, left_out: Sequence[Sequence[str]]) -> list["Outlook"]:
        """One for each list of words, without the statistics whose names hold them."""
        timeline, timely = self.timeline, _TIMELY if horizon is None else ()
        if horizon is None:
            volume = Volume(len(timeline) * MISSING_SHARE / (1 - MISSING_SHARE), 0, np.inf)
        else:
            volume = forecast_volume(timeline.time, horizon)
        stretch, attributes = stretch_for(timeline, volume.count), list(self.attributes.values())
        # The pass that visits the cuts ends in the same state, so two histories need not be held at once.
        self.__dict__.pop("_ending", None)
        features = Features(timeline, self.scales)
        training = Training.of(features, stretch, attributes, self.rng(2))
        end = self._starting_from(features).end
        fits = (
            HorizonModel.fit(training, end, volume.count, self.rng(3), (*timely, *words))
            for words in left_out
        )
        return [Outlook(end, self.candidates, fit, volume, horizon is None) for fit in fits]

    def partners(self, node: int, count: int, new_only: bool) -> tuple[Ints, Floats]:
        """The likeliest other ends of the node's next record, or of its missing links."""
        side = int(not self.timeline.bipartite or self.is_source(np.array([node]))[0])
        others = self.candidates.partners(node, count, side)
        if len(others) == 0:
            return others, np.empty(0)
        source, target = (np.full(len(others), node, np.int32), others)[:: 2 * side - 1]
        if self.choice is None:
            chances = self.outlook(None).probability(source, target)
        else:
            now = np.full(len(others), np.nextafter(self.timeline.time[-1], np.inf))
            logs, shares, _ = self.choice.log_choice(self.features, source, target, now)
            if side == 0:
                logs += shares - logsumexp(logs + shares)
            chances = np.exp(logs)
        if new_only or self.choice is None:
            new = ~is_among(pair_key(source, target), self.candidates.known)
            others, chances = others[new], chances[new]
        best = largest(chances, count) if len(others) else others
        return others[best], chances[best]

    def is_source(self, nodes: Ints) -> Bools:
        """In a bipartite graph, whether nodes are on the side of the sources."""
        return self.features.history.nodes["total"][nodes, 1] == 0

    def fits_sides(self, source: Ints, target: Ints) -> Bools:
        """In a bipartite graph, whether pairs go from the sources' side to the targets'.

        A node without a record may be on either side.
        """
        total = self.features.history.nodes["total"]
        return ((source == UNKNOWN) | (total[source, 1] == 0)) & (
            (target == UNKNOWN) | (total[target, 0] == 0)
        )


class _Ending:
    """The history after the last record. The snapshot of the graph is taken when it is first needed."""

    def __init__(self, features: Features, attributes: dict[str, Ints], rng: np.random.Generator) -> None:
        self.features, self.candidates = features.advance(len(features.timeline)), Candidates(features)
        self._attributes, self._rng = list(attributes.values()), rng

    @cached_property
    def cut(self) -> Cut:
        return Cut.at(self.features, self.features.n_records, self._attributes, self._rng)


@dataclass(frozen=True)
class Outlook:
    """The predictions for one horizon. If they are of `missing` links, a known link has probability 1."""

    end: Cut
    candidates: Candidates
    fit: HorizonModel
    volume: Volume
    missing: bool

    def probability(self, source: Ints, target: Ints) -> Floats:
        chances = self.fit.probability(self.end, source, target)
        if not self.candidates.loops:
            chances[source == target] = 0
        if self.missing:
            chances[is_among(pair_key(source, target), self.candidates.known)] = 1
        return chances

    def likeliest(self, count: int, new_only: bool) -> tuple[Ints, Floats]:
        """Pairs as `pair_key`, from the likeliest down, of the kinds that the fit could learn to rank."""
        keys = self.candidates.pairs(count, new_only or self.missing)
        keys = keys[self.fit.learned[is_among(keys, self.candidates.known).astype(int)]]
        chances = self.probability(*pair_ends(keys))
        best = largest(chances, count) if len(keys) else keys
        return keys[best], chances[best]

    def expected(self, new_only: bool, confidence_level: float) -> tuple[float, float, float]:
        """The sum of the probabilities over all pairs, with a prediction interval for the number of links."""
        counts = self.fit.expected * [1, not (new_only or self.missing)]
        shares = counts / max(counts.sum(), 1e-300)
        error = np.hypot(self.volume.error * (shares @ self.fit.elasticity), shares @ self.fit.scatter)
        factor = np.exp(stdtrit(self.volume.degrees_of_freedom, (1 + confidence_level) / 2) * error)
        total = float(counts.sum())
        most = self.candidates.n_possible(new_only or self.missing)
        return total, float(np.floor(total / factor)), float(max(min(np.ceil(total * factor), most), total))
