"""Links explained by node attributes: selective inference on a sparse symmetric Θ in σ(xᵢᵀΘxⱼ)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ergode.core.errors import InputError, check_positive
from ergode.core.stats.families import LOGISTIC
from ergode.core.types import Bools, Floats, Ints, Progress
from ergode.selective.inference import selective_findings
from ergode.selective.lasso.design import LassoProblem, Matrix, prepare, screen
from ergode.selective.lasso.pairs import PairDesign, pair_values
from ergode.selective.lasso.predictors import Predictors, expand, named_columns, read_predictors
from ergode.selective.result import LassoInference, in_users_units
from ergode.selective.rows.dyads import Dyads
from ergode.selective.selection import Regression, select

MOST_NODES, MOST_ATTRIBUTES = 10_000, 60
# The levels of a factor with more than this many are not multiplied with the other attributes.
_MOST_CROSSED = 10
ALONE, SAME = -1, -2


@dataclass(frozen=True, eq=False, repr=False)
class LinkInference(LassoInference):
    """A `LassoInference` whose rows are pairs of nodes and whose columns are terms.

    The term ``a * b`` is aᵢbⱼ + bᵢaⱼ, ``a * a`` is aᵢaⱼ, and ``a`` alone is aᵢ + aⱼ. For a factor,
    ``same team`` is 1 if the two nodes have one level, and ``team=red * team=red`` if both have that one.

    Attributes
    ----------
    selected : int array of shape (n_selected, 2)
        Each term's two positions in `attributes`. The second is -1 for an attribute alone, and -2 for a
        factor's ``same`` term, which has the position of its first level.
    attributes : tuple of str
    n_nodes, n_edges : int
    """

    attributes: tuple[str, ...]
    n_nodes: int
    n_edges: int
    _sources: Ints

    @property
    def theta(self) -> Floats:
        """The estimate of the symmetric Θ, with 0 for the entries that were not selected."""
        theta, products = np.zeros((len(self.attributes),) * 2), self.selected[:, 1] >= 0
        first, second = self.selected[products].T
        theta[first, second] = theta[second, first] = self.estimate[products]
        for (place, kind), estimate in zip(self.selected, self.estimate, strict=True):
            theta.flat[:: len(theta) + 1] += (
                estimate * (kind == SAME) * (self._sources == self._sources[place])
            )
        return theta

    def _words(self) -> tuple[str, str, str]:
        data = f"{self.n_edges:,} links among the {self.n_rows:,} pairs of {self.n_nodes:,} nodes"
        return "Links explained by node attributes", "term", data


def link_inference(
    adjacency: Any,
    attributes: Any,
    penalty: float | None = None,
    *,
    fit_intercept: bool = True,
    standardize: bool = True,
    progress: Progress | None = None,
) -> LinkInference:
    """Post-selection inference for the entries of Θ in a dyadic logistic regression, P(link) = σ(xᵢᵀΘxⱼ).

    Parameters
    ----------
    adjacency : square array or sparse matrix, or GrowingGraph
        Any entry but 0, in either direction, is a link. Each pair counts once.
    attributes : array, data frame or mapping of columns, of shape (n_nodes, n_attributes)
        In the order of the nodes. Text and categories are factors.
    penalty : float, optional
        On the loss summed over pairs, for each entry of Θ on or above the diagonal.
    fit_intercept : bool
        Centre the numeric attributes, and add a free intercept and a candidate term for each attribute alone.
        Θ then does not depend on the attributes' origins.
    standardize : bool
        Whether the penalty acts on terms of variance 1, or without an intercept of mean square 1.
    progress : callable, optional
        Is called with a few words at each stage.

    References
    ----------
    - Taylor and Tibshirani (2018). Post-selection inference for ℓ1-penalized likelihood models. Canadian
      Journal of Statistics 46.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(100, 3))
    >>> links = np.triu(rng.logistic(size=(100, 100)) < np.outer(x[:, 1], x[:, 1]) - 2, 1)
    >>> result = link_inference(links | links.T, x)
    >>> result.names[result.log_pvalue.argmin()]
    'x1 * x1'
    """
    penalty = None if penalty is None else check_positive(penalty, "penalty")
    linked, notes = _links(getattr(adjacency, "adjacency", adjacency))
    stage, columns = progress or (lambda words: None), named_columns(attributes, "attributes")
    if columns is None:
        table = read_predictors(attributes, "attributes")
    else:
        table = expand(columns, "attributes", every_level=True)
    n_nodes, width = table.values.shape
    if n_nodes != len(linked):
        raise InputError(
            f"There are {len(linked):,} nodes and {n_nodes:,} rows of attributes; give one a node."
        )
    if width > MOST_ATTRIBUTES:
        raise InputError(
            f"There are {width:,} attributes, counting each level of a factor, and the limit is "
            f"{MOST_ATTRIBUTES}; leave some out, or merge rare levels."
        )
    y = pair_values(linked)
    if y.min() == y.max():
        raise InputError(
            "Either no pair or every pair is linked, so there is nothing to explain; check the edges."
        )
    problem, terms, names = _pair_problem(table, bool(fit_intercept), bool(standardize))
    assert isinstance(problem.design, PairDesign)
    model = Regression(problem, names, LOGISTIC, y, Dyads(problem.design))
    stage(f"Selecting among {len(names):,} terms")
    chosen = select(model, penalty)
    stage(f"Testing the {len(chosen.selected):,} selected terms")
    found = selective_findings(chosen, "support")
    first, second = terms[found.selected].T
    if ((second == ALONE) & ~np.isin(table.sources[first], list(table.factors))).any():
        notes += ("Numbers count from their means, so one alone is its effect on a link to an average node.",)
    return LinkInference(
        terms[found.selected],
        **in_users_units(found, model, notes + table.notes),
        attributes=table.names,
        n_nodes=n_nodes,
        n_edges=int(y.sum()),
        _sources=table.sources,
    )


def _links(adjacency: Any) -> tuple[Bools, tuple[str, ...]]:
    if callable(adjacency):
        raise InputError(
            "adjacency must be a matrix or a GrowingGraph. Convert a networkx graph with "
            "networkx.to_scipy_sparse_array(graph, nodelist=nodes), where nodes lists them in the order of "
            "the attributes' rows."
        )
    sparse = hasattr(adjacency, "tocsr")
    matrix = adjacency.tocsr() if sparse else np.asarray(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(f"adjacency must be a square matrix of numbers; its shape is {matrix.shape}.")
    _check_nodes(matrix.shape[0])
    values = matrix.data if sparse else matrix
    if not np.isfinite(values).all():
        raise InputError("adjacency has missing or infinite entries; give 0 or 1 for every pair.")
    linked = (matrix != 0).toarray() if sparse else matrix != 0
    simple = np.array_equal(linked, linked.T) and np.all((values == 0) | (values == 1))
    return linked | linked.T, () if simple else ("Weights and directions of the links were ignored.",)


def _check_nodes(n_nodes: int) -> None:
    if n_nodes > MOST_NODES:
        raise InputError(
            f"There are {n_nodes:,} nodes and the limit is {MOST_NODES:,}, since every pair is a row; take "
            "a random sample of the nodes."
        )


def _pair_problem(
    table: Predictors, intercept: bool, standardize: bool
) -> tuple[LassoProblem, Ints, list[str]]:
    """The problem on pairs, with each column's two positions in the table and its name."""
    values, positions, scale, notes = _node_values(table, intercept)
    places = _candidates(table, positions, intercept)
    # The constant is the last attribute, so that a place of ALONE finds it.
    width, column = values.shape[1], np.append(np.searchsorted(positions, np.arange(len(table.names))), -1)
    entries = [(width - 1, width - 1, len(places))]
    for c, (first, second) in enumerate(places):
        if second == SAME:
            levels = np.flatnonzero(table.sources[positions] == table.sources[first])
            entries += [(level, level, c) for level in levels]
        else:
            entries.append((column[first], column[second] % width, c))
    a, b, c = np.transpose(entries)
    terms, term = np.unique(np.column_stack([a, b]), axis=0, return_inverse=True)
    mixing = np.zeros((len(terms), len(places) + 1))
    mixing[term.ravel(), c] = np.where(a == b, 0.5, 1.0)
    design = PairDesign(values, terms, mixing)
    moments = design.gram(np.ones(design.shape[0])) / design.shape[0]
    means = moments[-1, :-1] * intercept
    spread = np.sqrt(np.maximum(moments.diagonal()[:-1] - means**2, 0.0))
    constant = spread < 1e-6
    spread[constant] = 1.0
    mixing = mixing.copy()
    mixing[:, :-1] = (mixing[:, :-1] - np.outer(mixing[:, -1], means)) / spread
    design, scale = replace(design, mixing=mixing), spread * scale[column[np.maximum(places, ALONE)]].prod(1)
    names = [
        f"same {table.factors[table.sources[pair[0]]]}"
        if pair[1] == SAME
        else " * ".join(table.names[k] for k in pair if k >= 0)
        for pair in places
    ]
    loads = np.ones(len(places)) if standardize else 1 / scale
    # A level with one node has no pair within it, and terms repeat by construction: neither needs a note.
    kept, loads, _ = screen(design, names, loads, constant, np.ones(len(places), bool))
    design = design.take(np.append(kept, len(places)) if intercept else kept)
    problem = LassoProblem(design, intercept, kept, scale[kept], np.pad(loads, (0, int(intercept))), notes)
    return problem, places[kept], [names[j] for j in kept]


def _node_values(table: Predictors, intercept: bool) -> tuple[Floats, Ints, Floats, tuple[str, ...]]:
    """The usable attributes and a constant, their positions in the table, their units, and notes.

    Numbers are standardised. Indicators stay 0 and 1, so that their products mark the pairs within a level.
    """
    values = table.values if isinstance(table.values, np.ndarray) else table.values.toarray()
    values, scale = values.copy(), np.ones(len(table.names))
    notes: tuple[str, ...] = ()
    used = np.isin(table.sources, list(table.factors))
    numbers = np.flatnonzero(~used)
    if not used.any() or np.ptp(values[:, numbers], axis=0).any():
        nodes = prepare(values[:, numbers], [table.names[j] for j in numbers], intercept, True)
        assert isinstance(nodes.design, Matrix)
        numbers, notes = numbers[nodes.kept], nodes.notes
        values[:, numbers], scale[numbers], used[numbers] = (
            nodes.design.dense()[:, : len(numbers)],
            nodes.scale,
            True,
        )
    return (
        np.pad(values[:, used], ((0, 0), (0, 1)), constant_values=1.0),
        np.flatnonzero(used),
        np.append(scale[used], 1.0),
        notes,
    )


def _candidates(table: Predictors, positions: Ints, intercept: bool) -> Ints:
    """The terms, each as two positions in the table. The second may be ALONE or SAME."""
    sources, places = table.sources, []
    crossed = np.ones(len(sources), bool)
    for source in table.factors:
        levels = np.flatnonzero(sources == source)
        crossed[levels] = len(levels) <= _MOST_CROSSED
        crossed[levels[table.values[:, levels].sum(0).argmax()]] = False
        places.append((levels[0], SAME))
    for a in positions:
        partners = positions[(sources[positions] > sources[a]) & crossed[positions] & crossed[a]]
        places += [(a, b) for b in (a, *partners, *[ALONE] * intercept)]
    return np.array(places)
