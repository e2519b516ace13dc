"""Agreement with known groups on real networks, false communities, and very many communities.

Four networks come with packages. For the others, set NETWORK_DATA to a folder with the files named below.
"""

import resource
from itertools import combinations

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.common import cpu_timed, row, table
from benchmarks.peers import igraph_leiden
from benchmarks.planted import planted
from benchmarks.real import PUBMED, SCHOOL, TEMPORAL, shared
from ergode.io import read_edges
from ergode.networks import GrowingGraph, MarkovSBM, misclassification

SEEDS, N_GRAPHS = 3, 20


def contacts(name):
    rows = pd.read_csv(SCHOOL.with_name(name), sep="\t", header=None, dtype=str).to_numpy()
    graph = read_edges(SCHOOL.with_name(name), time=1, source=2, target=3)
    return graph, dict(np.vstack([rows[:, 1::2], rows[:, 2::2]]))


def labelled(edges, nodes, **options):
    return read_edges(edges), dict(pd.read_csv(nodes, dtype=str, **options).to_numpy())


def valued(path):
    graph = read_edges(path)
    return graph, dict(zip(graph.nodes, graph.node_attributes["value"], strict=True))


def networks():
    if data := shared("email-Eu-core, the political blogs, Cora and the football"):
        email = (data / f"email_eu_core/email-Eu-core{end}.txt" for end in ("", "-department-labels"))
        yield "email-Eu-core", *labelled(*email, sep=" ", header=None)
        yield "political blogs", *valued(data / "polblogs/polblogs.gml.gz")
        yield "Cora", *labelled(data / "cora/edges.csv", data / "cora/nodes.csv")
        yield "football", *valued(data / "football/football.gml")
    yield "PubMed", *labelled(PUBMED, TEMPORAL / "pubmed/pubmed-nodes.csv.gz")
    yield "primary school", *contacts("Primary_School.csv")
    yield "high school", *contacts("thiers_2012.csv")
    yield "hospital", *contacts("Contacts_Hospital.csv")


def by_leiden(graph, truth):
    """Leiden's adjusted Rand index over the nodes that `MarkovSBM.agreement` compares, and its seconds."""
    labels, seconds = cpu_timed(igraph_leiden, graph.adjacency, None)
    known = {str(node): str(group) for node, group in truth.items()}
    groups = np.array([known.get(str(node), "") for node in graph.nodes])
    compared = (groups != "") & (np.diff(graph.adjacency.indptr) > 0)
    return adjusted_rand_score(groups[compared], labels[compared]), seconds


def accuracy(seed):
    graphs, seeds, means = list(networks()), range(seed, seed + SEEDS), []
    columns = "groups, communities", "leading level", "best level", "number given", "Leiden"
    columns += "stated", "seeds agree", "CPU seconds", "Leiden's"
    table("Agreement with known groups", "network", *columns)
    for name, graph, truth in graphs:
        k, linked = len(set(truth.values())), np.diff(graph.adjacency.indptr) > 0
        fits, seconds = zip(
            *(cpu_timed(MarkovSBM(random_state=s, n_jobs=1).fit, graph) for s in seeds), strict=True
        )
        chosen, leiden = (
            [fit.agreement(truth) for fit in fits],
            np.array([by_leiden(graph, truth) for _ in seeds]),
        )
        given = [MarkovSBM(k, random_state=s).fit(graph).agreement(truth).index for s in seeds]
        indices = [c.index for c in chosen], [c.by_level.max() for c in chosen], given, leiden[:, 0]
        means.append(np.mean(indices, 1))
        stated = np.mean([fit.membership_.max(1)[linked].mean() for fit in fits])
        differ = [
            misclassification(fits[i - 1].labels_[linked], fits[i].labels_[linked]) for i in range(SEEDS)
        ]
        counts = f"{fits[0].groups_.max() + 1}, {fits[0].n_communities_}"
        figures = (f"{x:.2f}" for x in (*means[-1], stated, 1 - np.mean(differ), min(seconds)))
        row(f"{name} ({k})", counts, *figures, f"{leiden[:, 1].min():.2g}")
    row("mean", "", *(f"{x:.3f}" for x in np.mean(means, 0)), *[""] * 4)


def papers(seed):
    rng = np.random.default_rng(seed)
    teams = (rng.choice(600, rng.integers(2, 6), replace=False) for _ in range(700))
    return nx.Graph(pair for team in teams for pair in combinations(team.tolist(), 2))


def heavy_tailed(seed):
    return nx.expected_degree_graph(2 + 2 * np.random.default_rng(seed).pareto(1.1, 1000), seed, False)


WITHOUT_COMMUNITIES = {
    "Erdős-Rényi, n=1,000": lambda seed: nx.fast_gnp_random_graph(1000, 0.008, seed),
    "Barabási-Albert, n=1,000": lambda seed: nx.barabasi_albert_graph(1000, 3, seed),
    "the same with triangles (Holme-Kim)": lambda seed: nx.powerlaw_cluster_graph(1000, 3, 0.3, seed),
    "networkx.scale_free_graph(500)": lambda seed: nx.scale_free_graph(500, seed=seed),
    "the same without direction and repeats": lambda seed: nx.Graph(nx.scale_free_graph(500, seed=seed)),
    "Chung-Lu with Pareto degrees, n=1,000": heavy_tailed,
    "papers by random teams, n=600": papers,
}


def false_findings(seed):
    table("Graphs without communities", "model", "graphs", "with more than one community")
    for name, draw in WITHOUT_COMMUNITIES.items():
        graphs = (GrowingGraph.from_networkx(draw(seed + i)) for i in range(N_GRAPHS))
        row(name, N_GRAPHS, sum(MarkovSBM(n_jobs=1).fit(graph).n_communities_ > 1 for graph in graphs))


def speed(seed, sizes=((48_000, 120), (1_000_000, 1_000))):
    table(
        "Planted communities with hubs and triangles",
        "nodes, communities",
        "method",
        "CPU seconds",
        "adjusted Rand index",
        "peak GB",
    )
    for n, k in sizes:
        graph, truth = planted(n, k, np.random.default_rng(seed))
        methods = {"ergode": lambda graph=graph: MarkovSBM(n_jobs=1).fit(graph).groups_}
        if n < 100_000:
            peer = igraph.Graph(
                graph.n_nodes, np.column_stack([graph.events.source_index, graph.events.target_index])
            )
            methods["Infomap (igraph, one trial)"] = lambda peer=peer: (
                peer.simplify().community_infomap(trials=1).membership
            )
        for name, method in methods.items():
            labels, seconds = cpu_timed(method)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            row(
                f"{n:,}, {k:,}",
                name,
                f"{seconds:.2f}",
                f"{adjusted_rand_score(truth, labels):.3f}",
                f"{peak:.1f}",
            )


def run(seed):
    accuracy(seed)
    false_findings(seed)
    speed(seed)
