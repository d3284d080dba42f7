"""What pyproject.toml has no place for: the C core, and packages found in several folders."""

from setuptools import find_packages, setup

ROOTS = {"tensorsoak": "service", "tensorsoak_judge": "judge", "tensorsoak_loadgen": "loadgen"}
RENAMED = {"tensorsoak.dashboards": "dashboards", "tensorsoak.tfjs": "tfjs"}

setup(
    packages=[*RENAMED, *(name for root in ROOTS.values() for name in find_packages(root))],
    package_dir={name: f"{root}/{name}" for name, root in ROOTS.items()} | RENAMED,
    cffi_modules=["native/build_ffi.py:builder"],
)
