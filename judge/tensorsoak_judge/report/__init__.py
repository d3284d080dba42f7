"""Verdicts for people and for machines: text, JSON, and a page that opens offline."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
