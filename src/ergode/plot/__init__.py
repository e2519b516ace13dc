"""Figures. Each function draws on `ax` (by default pyplot's current axes), returns it and never shows it."""

from ergode.plot.sbm import adjacency, arrivals, scores, transition

__all__ = ["adjacency", "arrivals", "scores", "transition"]
