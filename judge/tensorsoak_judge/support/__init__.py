"""What every layer needs: errors, units, files, HTTP, redaction, signals and progress."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
