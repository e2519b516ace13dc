"""The stopovers of one goose, from a Movebank file: python examples/geese.py FILE --animal NAME"""

import argparse

import numpy as np
from matplotlib import colormaps
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure

from ergode.core.errors import InputError
from ergode.io import read_track
from ergode.networks import MarkovSBM


def draw(graph, labels, title):
    figure = Figure((10, 4.4), layout="constrained")
    where, when = figure.subplots(1, 2, width_ratios=(1, 2.2), sharey=True)
    where.plot(graph.longitude, graph.latitude, color="0.75", linewidth=0.8, zorder=0)
    when.plot(graph.times, graph.latitude, color="0.75", linewidth=0.8, zorder=0)
    for community, size in enumerate(np.bincount(labels)):
        own = labels == community
        style = {"color": colormaps["tab10"](community % 10), "marker": "os^D"[community // 10 % 4]}
        # A stay is many fixes on one spot, so on the map it gets a larger mark, on top of the flights.
        crowd = np.sqrt(np.diff(graph.adjacency.indptr)[own] + 1)
        where.scatter(graph.longitude[own], graph.latitude[own], 7 * crowd, **style, zorder=crowd.mean())
        when.scatter(graph.times[own], graph.latitude[own], 14, **style, label=f"{community} ({size} fixes)")
    # A degree of longitude shrinks with the cosine of the latitude.
    where.set_aspect(1 / np.cos(np.radians(graph.latitude.mean())), adjustable="datalim")
    where.set(xlabel="Longitude (°E)", ylabel="Latitude (°N)", title="Where")
    when.set(title="When")
    if graph.times.dtype.kind == "M":
        when.xaxis.set_major_formatter(DateFormatter("%d %b\n%Y"))
    figure.legend(title="Community", loc="outside right center", frameon=False)
    figure.suptitle(title, parse_math=False)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a Movebank CSV, gzipped or not")
    parser.add_argument("--animal", help="its name; without it, the names are listed")
    parser.add_argument("--distance", type=float, help="in km; chosen from the data by default")
    parser.add_argument("--out", default="geese.png", help="the picture")
    options = parser.parse_args()
    try:
        track = read_track(options.file, options.animal)
        graph = track.graph("auto" if options.distance is None else options.distance)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    sbm = MarkovSBM().fit(graph)
    print(track)
    print(f"{graph.n_edges:,} pairs within {graph.distance_km:g} km; {sbm.n_communities_} communities")
    print("community  fixes  latitude  longitude  P(stay)  first and last fix")
    for community in np.unique(sbm.labels_):
        own = sbm.labels_ == community
        print(
            f"{community:9}  {own.sum():5}  {np.median(graph.latitude[own]):8.1f}  "
            f"{np.median(graph.longitude[own]):9.1f}  {sbm.transition_[community, community]:7.3f} ",
            *(str(time)[:10] for time in graph.times[own][[0, -1]]),
        )
    print(sbm.dynamics_test().verdict)
    title = f"Goose {track.animal}: communities of the fixes within {graph.distance_km:g} km of each other"
    draw(graph, sbm.labels_, title).savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
