"""Only `cffi_modules` is here, because pyproject.toml has no place for it."""

from setuptools import setup

setup(cffi_modules=["native/build_ffi.py:builder"])
