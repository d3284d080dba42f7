import pytest
from hypothesis import settings

import tensorsoak
from support.processes import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests, known by their raised timeouts, start first so that none ends up alone."""

    def raised_timeout(item):
        return next((mark.args[0] for mark in item.iter_markers("timeout")), 0)

    items.sort(key=raised_timeout, reverse=True)


@pytest.fixture
def runtime():
    with tensorsoak.Runtime("fixed") as runtime:
        yield runtime


@pytest.fixture(scope="session")
def shared_service():
    with serving("--memory-limit", "256MiB") as service:
        yield service


@pytest.fixture
def service(shared_service):
    """A real server, freshly reset to the defaults. It is paused between tests."""
    shared_service.patch("/v1/trainer", json={"rate": 20000}).raise_for_status()
    shared_service.post("/v1/reset", json={"policy": "legacy", "seed": 0}).raise_for_status()
    yield shared_service
    shared_service.patch("/v1/trainer", json={"paused": True})
