"""Figures. Each function draws on `ax` (by default pyplot's current axes), returns it and never shows it."""

from ergode.plot.backtest import calibration
from ergode.plot.sbm import adjacency, arrivals, memory, scores, transition

__all__ = ["adjacency", "arrivals", "calibration", "memory", "scores", "transition"]
