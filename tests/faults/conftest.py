import gc

import pytest

from tensorsoak.api.fault_routes import arming
from tensorsoak.runtime.census import take_census
from tensorsoak.training.settings import Settings
from tensorsoak.training.simulation import Simulation


class Bench(Simulation):
    """A simulation that the test steps itself."""

    def put(self, name, **parameters):
        arming(name, parameters)(self)
        return self.run.faults.armed[name].fault

    def steps(self, count):
        try:
            for _ in range(count):
                self.run.step()
        except Exception as error:
            self.fail(error)
        return self.snapshot()

    def census(self):
        return take_census(self.run.backend)


@pytest.fixture
def bench():
    made = []

    def make(**settings):
        made.append(Bench(Settings(**settings)))
        return made[-1]

    gc.freeze()  # as the server does; it keeps the faults' collections quick
    yield make
    gc.unfreeze()
    for each in made:
        each.close()
