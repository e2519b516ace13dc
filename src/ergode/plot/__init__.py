"""Figures. Each function draws on `ax` (by default pyplot's current axes), returns it and never shows it."""

import lazy_loader

# The names are listed in __init__.pyi and loaded on first use, so that one model does not import the other.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
