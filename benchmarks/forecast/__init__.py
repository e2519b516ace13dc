"""The link forecaster, with one module for each table."""

from importlib import import_module


def run(seed, name):
    import_module(f"benchmarks.forecast.{name}").run(seed)
