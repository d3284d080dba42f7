"""Series and recordings: what a source makes and the verdict reads, and their storage."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
