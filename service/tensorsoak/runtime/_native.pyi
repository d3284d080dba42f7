from typing import Any

# The headers in native/ declare these, and cffi checks each call against them.
ffi: Any
lib: Any
