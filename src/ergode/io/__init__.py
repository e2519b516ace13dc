"""Files to tables and graphs."""

from ergode.io.edges import read_edges
from ergode.io.purchases import read_purchases
from ergode.io.track import Track, read_track

__all__ = ["Track", "read_edges", "read_purchases", "read_track"]
