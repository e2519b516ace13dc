"""Estimates and their errors as the graph grows, for the second pair of Equation 3.12 at d = 4."""

from consistency import draw

from ergode.networks.rgg import THESIS_PAIRS

draw(__doc__, THESIS_PAIRS[1], "3.7")
