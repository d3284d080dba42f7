from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsoak import Policy
from tensorsoak.faults.catalog import FAULTS
from tensorsoak.runtime.errors import ErrorKind
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.scenario.loader import (
    adapted,
    built_in_names,
    load_scenario,
    parse_scenario,
)
from tensorsoak_loadgen.scenario.model import POLICIES, FailureKind

TEXT = """\
description = "Café"
duration = "1m"

[service]
memory_limit = "64 MiB"
rate = "max"

[[timeline]]
at = "6s"
action = "arm"
fault = "stall"
parameters = { steps_left = 9 }

[[timeline]]
after = 2
action = "jump"
ids_left = 13

[expect.legacy]
verdict = "leak"
"""


def test_the_built_in_scenarios_cover_every_fault_and_are_short():
    names = built_in_names()
    assert {"healthy", "rollover", "collision", "hot-patch", "cliff", *FAULTS} <= set(names)
    assert max(load_scenario(name).duration for name in names) <= 20
    assert (list(POLICIES), list(get_args(FailureKind))) == (list(Policy), list(ErrorKind))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_however_it_was_saved(encoding, newline):
    scenario = parse_scenario(TEXT.replace("\n", newline).encode(encoding))
    assert (scenario.description, scenario.duration) == ("Café", 60)
    assert (scenario.service.memory_limit, scenario.action_times()) == (64 << 20, [6, 8])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("duration", "duraton", "unknown key 'duraton'; did you mean 'duration'"),
        ('"1m"', '"soon"', "duration: 'soon' is not a duration"),
        ('"1m"', "nan", "duration: .*finite"),
        ('"1m"', '"7s"', "timeline 2 is at 8 s, and the run ends at 7 s"),
        ('"max"', '"fast"', "service.rate: .*\"max\", not 'fast'"),
        ("after = 2", "at = 2", "timeline 2 is at 2 s, before"),
        ("after = 2", "", "timeline 2: give exactly one of at, after"),
        ("ids_left", "id_left", "timeline 2: unknown key 'id_left'"),
        ("= 13", "= -1", "timeline 2.ids_left: .*0, not '-1'"),
        ('"jump"', '"leap"', "timeline 2: .*'leap'"),
        ('action = "jump"', "", "timeline 2: needs an action"),
        ("expect.legacy", "expect.legasy", "expect: unknown key 'legasy'"),
        ('"leak"', '"leak"\ndiagnosis = "stall"', 'goes with verdict = "failed"'),
        ('verdict = "leak"', 'failure = "bufer"', "failure: .*not 'bufer'"),
        ('"Café"', "Café", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_is_named(right, wrong, message):
    with pytest.raises(BadInputError, match=message):
        parse_scenario(TEXT.replace(right, wrong).encode())


def test_a_huge_or_missing_file_is_refused(tmp_path):
    (tmp_path / "huge.toml").write_text("#" * (2**20 + 1))
    with pytest.raises(BadInputError, match="over the limit of 1 MiB"):
        load_scenario(str(tmp_path / "huge.toml"))
    with pytest.raises(BadInputError, match="built in are cliff"):
        load_scenario("rolover")


def test_a_longer_run_scales_at_and_not_after():
    scenario = adapted(parse_scenario(TEXT.encode()), 30 * 3600, "fixed")
    assert scenario.action_times() == [3 * 3600, 3 * 3600 + 2]
    assert scenario.timeline[0].parameters == {"steps_left": 9, "variant": "fixed"}
    assert adapted(load_scenario("forecast"), 3600, None).action_times() == [3592]
    assert scenario.expectation("legacy", "fixed").verdict == "clean"


LINES = TEXT.splitlines()
VALUES = st.sampled_from(
    ["1", "-1", "1e999", "true", '""', "[]", "[1]", "{}", "1979-05-27", "9" * 30]
)


@given(
    st.binary()
    | st.lists(st.sampled_from(LINES)).map(lambda lines: "\n".join(lines).encode())
    | st.builds(
        lambda line, value: TEXT.replace(line, f"{line.split('=')[0]} = {value}").encode(),
        st.sampled_from([line for line in LINES if "=" in line]),
        VALUES,
    )
    | st.builds(
        lambda key, value: f"duration = 9\n{key} = {value}".encode(),
        st.sampled_from(["timeline", "service", "expect", "expect.default", "format"]),
        VALUES,
    )
)
def test_any_input_gives_a_scenario_or_a_clear_error(data):
    try:
        assert parse_scenario(data).duration >= 1
    except BadInputError as error:
        assert str(error)
