from types import SimpleNamespace

import pytest

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.support.signals import Interruption
from tensorsoak_loadgen.scenario.model import Scenario
from tensorsoak_loadgen.soak.observer import Observer
from tensorsoak_loadgen.target.timeline import Timeline


@pytest.mark.parametrize(("needs_more", "duration"), [(False, 1), (True, 2)])
def test_a_run_that_needs_more_goes_on_for_as_long_again_and_only_once(needs_more, duration):
    page, timeline = SimpleNamespace(sample=lambda: {"up": 1}), Timeline(Scenario(duration=1), None)
    observer = Observer(page, Recorder(Series, None), timeline, lambda: False, print)
    observer.needs_more = lambda: needs_more
    observer.run(Interruption(), print)
    assert observer.elapsed >= observer.duration == duration


def test_progress_leaves_out_a_count_that_the_target_does_not_export():
    sample = {"up": 1, "tensorsoak_logical_tensors": 6, "tensorsoak_native_tensors": 1200}
    page, timeline = SimpleNamespace(sample=lambda: sample), Timeline(Scenario(duration=1), None)
    said = []
    observer = Observer(page, Recorder(Series, None), timeline, lambda: False, print)
    observer.needs_more = lambda: not said  # A slow first sample must not also be the last.
    observer.run(Interruption(), said.append)
    assert said[0].endswith(", logical 6, native 1,200")
