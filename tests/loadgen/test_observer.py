from types import SimpleNamespace

import pytest

from tensorsoak_judge.probes.progress import Interruption
from tensorsoak_judge.probes.recorder import Recorder
from tensorsoak_judge.recording import Series
from tensorsoak_loadgen.observer import Observer
from tensorsoak_loadgen.scenario import Scenario
from tensorsoak_loadgen.timeline import Timeline


@pytest.mark.parametrize(("needs_more", "duration"), [(False, 0.3), (True, 0.6)])
def test_a_run_that_needs_more_goes_on_for_as_long_again_and_only_once(needs_more, duration):
    page, timeline = SimpleNamespace(sample=lambda: {"up": 1}), Timeline(Scenario(duration=1), None)
    observer = Observer(page, Recorder(Series, None), timeline, None, 0.3, lambda: False)
    observer.needs_more = lambda: needs_more
    observer.run(Interruption(), print)
    assert observer.elapsed >= observer.duration == duration
