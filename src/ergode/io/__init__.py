"""Files to tables and graphs."""

from ergode.io.edges import read_edges

__all__ = ["read_edges"]
