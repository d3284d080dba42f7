"""A measured run at true scale, against arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

from support.backtest import BYTES, HEALTHY_BYTES, RATE, TIMES, limit_after, measured
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.backtest.simulate.projection import Projection

HANDLES = "tensorsoak_handles_allocated_total"
RESIDENT = "process_resident_memory_bytes"


def project(measurement, limit=None, lead_in=0, is_control=False):
    return Projection(measurement, limit or limit_after(600), lead_in, is_control)


def at(projection, name, *times):
    return projection.values(name, np.array(times, float)).tolist()


def test_the_time_that_a_jump_skipped_is_put_back_as_healthy_time():
    projection = project(measured(jump_to=2**31 - 500))
    wrap = 2**31 / RATE
    assert projection.fault == pytest.approx(wrap, abs=0.01)
    assert projection.crash == pytest.approx(wrap + 600, abs=0.01)
    assert at(projection, BYTES, wrap / 2) == [HEALTHY_BYTES]
    assert at(projection, HANDLES, 1e6) == pytest.approx([1e6 * RATE], abs=1)
    before, after = at(projection, "tensorsoak_next_id", wrap - 100, wrap + 100)
    assert (before, after) == pytest.approx((2**31 - 100 * RATE, -(2**31) + 100 * RATE), abs=1)
    assert sum(end - start for start, end in projection.measured_stretches()) == pytest.approx(10)


def test_the_jump_itself_is_no_event_of_the_projected_run():
    jumps = 'tensorsoak_events_total{kind="jump"}'
    projection = project(measured(jump_to=2**31 - 500, series={jumps: (TIMES > 2) * 1.0}))
    assert at(projection, jumps, projection.crash - 1) == [0]


def test_a_jump_to_just_below_zero_is_a_whole_lap():
    projection = project(measured(leak=0, jump_to=2**32 - 5, failure="kernel"))
    assert projection.annotations == [(pytest.approx(2**32 / RATE, abs=0.01), "ID 0 again")]
    assert projection.failure == "kernel"
    assert projection.unmeasured_boundaries(projection.crash) == {"wrap"}


def test_a_fault_with_no_jump_comes_after_the_lead_in():
    projection = project(measured(), lead_in=7200)
    assert (projection.fault, projection.crash) == pytest.approx((7200, 7800))
    assert at(projection, "tensorsoak_next_id", 7500) == pytest.approx([7500 * RATE], abs=1)


def test_a_machine_that_fell_behind_the_rate_projects_the_same():
    slow = measured(times=TIMES * 3, annotations=[(6.0, "arm")], changes=[6.0])
    assert project(slow, lead_in=100).crash == pytest.approx(700)


def test_a_limit_that_the_measured_run_passed_is_met_inside_it():
    assert project(measured(), limit_after(3)).crash == pytest.approx(5)


def test_a_limit_below_the_healthy_process_is_refused():
    with pytest.raises(BadInputError, match="passed before any fault"):
        project(measured(), HEALTHY_BYTES // 2)


def test_the_limit_that_protects_this_machine_is_no_crash():
    failed = 'tensorsoak_state{state="failed"}'
    series = {failed: (TIMES == 10) * 1.0, "tensorsoak_memory_limit_bytes": np.full(101, 9e6)}
    projection = project(measured(series=series, failure="out_of_memory"))
    assert projection.crash == pytest.approx(602)
    assert at(projection, failed, 300) == [0]
    assert at(projection, "tensorsoak_memory_limit_bytes", 1) == [limit_after(600)]


@pytest.mark.parametrize(
    "shape",
    [TIMES > 8, TIMES % 1.3, np.minimum(TIMES, 5), np.random.default_rng(0).random(101)],
    ids=["a step", "a sawtooth", "a cache that has filled", "noise"],
)
def test_what_is_not_steady_growth_never_reaches_the_limit(shape):
    projection = project(measured(series={BYTES: np.round(HEALTHY_BYTES + 1e6 * shape)}))
    assert projection.crash is None


def test_growth_goes_on_at_the_pace_after_its_bend():
    held = np.interp(TIMES, [2, 4, 10], [0, 50e6, 56e6]) + HEALTHY_BYTES
    assert project(measured(series={BYTES: held})).crash == pytest.approx(4 + 550)


def test_a_level_gauge_keeps_its_ups_and_downs():
    wobbling = 100 + np.arange(101) % 3.0
    projection = project(measured(series={"tensorsoak_logical_tensors": wobbling}), lead_in=3600)
    assert set(at(projection, "tensorsoak_logical_tensors", *np.arange(10, 99, 0.37))) == {
        100,
        101,
        102,
    }


def test_a_warm_up_is_not_carried_through_the_healthy_hours_nor_a_score_beyond_the_run():
    series = {RESIDENT: 7e7 + 1e7 * np.minimum(TIMES, 2), "tensorsoak_episode_return": 9 * TIMES}
    projection = project(measured(leak=0, series=series), lead_in=3600)
    assert at(projection, RESIDENT, 3000, 9000) == [9e7, 9e7]
    assert at(projection, "tensorsoak_episode_return", 9000) == [90]


def test_a_page_with_only_resident_memory_is_projected_by_the_wall_clock():
    resident = 1e8 + 1e7 * np.maximum(TIMES - 2, 0)
    bare = replace(measured(), values={RESIDENT: resident}, bounded=[RESIDENT])
    assert project(bare, 10**9, lead_in=60).crash == pytest.approx(60 + 90)
