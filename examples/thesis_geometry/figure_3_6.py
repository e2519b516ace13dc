"""Estimates and their errors as the graph grows, for the first pair of Equation 3.12 at d = 4."""

from consistency import draw

from ergode.networks.rgg import THESIS_PAIRS

draw(__doc__, THESIS_PAIRS[0], "3.6")
