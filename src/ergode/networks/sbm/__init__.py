"""The Markov stochastic block model."""
