"""The Markov random geometric graph: its simulator, shapes and links, and the published procedure."""

import lazy_loader

# The names are listed in __init__.pyi and loaded on first use, so that a command imports only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
