"""Offline HTML pages made of summaries and plots."""

import lazy_loader

# The names are listed in __init__.pyi and loaded on first use, so that one model does not import the other.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
