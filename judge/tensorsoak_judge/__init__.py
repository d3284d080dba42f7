"""Does it leak? The judge knows nothing of the simulator, so it can judge any service.

The public library is listed in __init__.pyi. Each folder has such a list for this project's other
packages. Names load on first use, so that a command does not wait for what it does not need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
