"""How well do positions fitted to a goose's proximity graph match the map?

Run ``python examples/geese_geometry.py TRACKS.csv [ANIMAL]`` on the Movebank file of examples/geese.py.
"""

import sys

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from ergode.io import read_track
from ergode.networks import MarkovRGG, NoGeometryError

if len(sys.argv) not in (2, 3):
    raise SystemExit(__doc__)
track = read_track(sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else "70563")
for distance in (20, 100, 300, 600, 1000, 1500, 2000):
    graph = track.graph(distance)
    north, east = np.radians([graph.latitude, graph.longitude])
    on_earth = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    try:
        rgg = MarkovRGG().fit(graph)
    except NoGeometryError as error:
        print(f"{distance:5} km: {error}")
        continue
    agreement = spearmanr(pdist(rgg.positions_), pdist(on_earth)).statistic
    print(f"{distance:5} km: dimension {rgg.dimension_}, distances agree by {agreement:.2f}")
