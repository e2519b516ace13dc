"""Other libraries' clusterings, each as a function of the adjacency matrix and the number of communities."""

import warnings

import igraph
import numpy as np
from scipy.sparse import csr_matrix, triu
from sklearn.cluster import KMeans, SpectralClustering
from sknetwork.embedding import SVD, Spectral
from sparsebm import SBM


def sknetwork_spectral(adjacency, k):
    return KMeans(k, random_state=0).fit_predict(Spectral(k - 1).fit_transform(csr_matrix(adjacency)))


def sknetwork_svd(adjacency, k):
    """The adjacency spectral embedding, which also sees communities that avoid themselves."""
    return KMeans(k, n_init=5, random_state=0).fit_predict(SVD(k).fit_transform(csr_matrix(adjacency)))


def sklearn_spectral(adjacency, k):
    with warnings.catch_warnings(action="ignore"):
        model = SpectralClustering(k, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
        return model.fit_predict(csr_matrix(adjacency))


def igraph_leiden(adjacency, k):
    """Chooses its own number of communities."""
    graph = igraph.Graph(adjacency.shape[0], np.column_stack(triu(adjacency).nonzero()))
    return np.array(graph.community_leiden("modularity").membership)


def sparsebm_em(adjacency, k):
    """Variational EM, with a tenth of its default number of starts."""
    with warnings.catch_warnings(action="ignore"):
        model = SBM(k, n_init=10, n_init_total_run=2, verbosity=0, use_gpu=False)
        model.fit(csr_matrix(adjacency), symmetric=True)
    return model.labels


PEERS = {
    "scikit-network Spectral": sknetwork_spectral,
    "scikit-network SVD": sknetwork_svd,
    "scikit-learn": sklearn_spectral,
    "igraph Leiden": igraph_leiden,
    "sparsebm": sparsebm_em,
}
