"""Programs that only some tests need. Without one a test is skipped, but never in CI."""

import os
import shutil

import pytest


def missing(what):
    if os.environ.get("TENSORSOAK_TEST_REQUIRE_ALL"):
        pytest.fail(f"{what} is missing, and nothing may be skipped here")
    pytest.skip(f"{what} is not installed")


def require(program):
    return shutil.which(program) or missing(program)
