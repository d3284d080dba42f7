"""Builds the C core into `tensorsoak.runtime._native`, with cffi in API mode."""

import re
from pathlib import Path

from cffi import FFI

NATIVE = Path("native")  # setuptools wants paths relative to the project's root
HEADERS = [
    "table/status.h",
    "table/handle_table.h",
    "table/id_policy.h",
    "store.h",
    "census.h",
    "functions.h",
    "string_guard.h",
    "string_tensor.h",
    "kernels/kernels.h",
]


def declarations(header: str) -> str:
    """The part of a header that cffi can parse: no directives, and nothing from the inlines on."""
    text = (NATIVE / header).read_text(encoding="utf-8").partition("static inline")[0]
    return re.sub(r'^(#|extern "C").*$', "", text, flags=re.MULTILINE)


builder = FFI()
builder.cdef("\n".join(map(declarations, HEADERS)))
builder.set_source(
    "tensorsoak.runtime._native",
    "\n".join(f'#include "{header}"' for header in HEADERS),
    sources=sorted(map(str, NATIVE.rglob("*.c"))),
    depends=sorted(map(str, NATIVE.rglob("*.h"))),
    include_dirs=[str(NATIVE)],
    libraries=["m"],
    extra_compile_args=["-std=c11", "-O3", "-fvisibility=hidden", "-fno-trapping-math"],
)
