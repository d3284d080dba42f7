import numpy as np
import pytest

from support.files import recording_of
from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.report.result import as_json
from tensorsoak_judge.report.summary import as_text
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict import overall

T = 10.0 * np.arange(100)


def result(steps, kind="int32", name="updates", **others):
    columns = {"time": T, "updates": steps, **others}
    rows = (
        ",".join(f"{value:.0f}" for value in row) for row in zip(*columns.values(), strict=True)
    )
    text = "\n".join([",".join(columns), *rows, ""])
    return as_json(overall.judge(recording_of(text, counter=[f"{name}={kind}"])))


@pytest.mark.parametrize(
    ("kind", "limit"), [("int32", 2**31), ("uint32", 2**32), ("float32", 2**24), ("1e7", 10**7)]
)
def test_a_counter_is_forecast_from_its_last_sample_and_gets_no_leak_verdict(kind, limit):
    found = result(5000 + 200 * T, kind)
    (forecast,) = found["forecasts"]
    assert forecast["seconds_to_wrap"] == pytest.approx((limit - 5000 - 200 * T[-1]) / 200)
    assert (found["verdict"], found["series"]) == ("clean", [])
    assert found["summary"].startswith("Forecast: updates ")


def test_a_restart_is_no_wrap_and_the_forecast_counts_from_after_it():
    found = result(200 * (T % 800), "1e6")
    assert found["verdict"] == "clean"
    assert found["forecasts"][0]["seconds_to_wrap"] == pytest.approx(5000 - 190)


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("int32", (2**31 - 100_000 + 200 * T).astype(np.int64).astype(np.int32)),
        ("uint32", (2**32 - 100_000 + 200 * T) % 2**32),
        ("float32", np.minimum(2**24 - 100_000 + 200 * T, 2**24)),
    ],
)
def test_a_counter_that_has_wrapped_or_frozen_is_a_failure(kind, steps):
    found = result(steps, kind)
    assert (found["verdict"], found["diagnosis"]) == ("failed", "overflow")
    assert found["symptoms"][0]["onset"] == 500


def test_the_other_series_are_still_judged_and_the_headline_has_both():
    found = result(200 * T, rss_mib=100 + T)
    assert found["summary"].startswith("Host leak: rss_mib")
    assert "Forecast: updates overflows" in found["summary"]


@pytest.mark.parametrize(
    ("name", "kind", "said"),
    [("update", "int32", "did you mean updates"), ("updates", "int", "int32, uint32, float32")],
)
def test_an_unknown_name_or_type_is_refused_with_the_choices(name, kind, said):
    with pytest.raises(BadInputError, match=said):
        result(200 * T, kind, name)


def test_after_a_wrap_the_forecast_dates_the_collision():
    counter = Series("next", T, 20_000 * T - 2**31, Role.NEXT_ID)
    judgement = judge([counter])
    assert judgement.forecasts[0].seconds_to_collision == pytest.approx(2**31 / 20_000 - T[-1])
    assert "in 29 h 33 min" in as_text(judgement)


def tensors(native):
    counts = {Role.LOGICAL: 30_000 + 0 * T, Role.NATIVE: native}
    series = [Series(role, T, values, role, Unit.COUNT) for role, values in counts.items()]
    return [*series, Series("bytes", T, 1e6 + 4096 * native, Role.NATIVE_BYTES, Unit.BYTES)]


@pytest.mark.parametrize("rate", [20, 40, 100])
def test_tensors_that_are_uploaded_on_first_use_are_no_leak_but_a_rollover_is(rate):
    uploaded = np.minimum(rate * T, 30_000)
    assert judge(tensors(uploaded)).verdict == "clean"
    assert judge(tensors(uploaded + 800 * np.maximum(T - 600, 0))).diagnosis == "native_leak"


@pytest.mark.parametrize(("per_tensor", "verdict"), [(500, "clean"), (50_000, "inconclusive")])
def test_uploads_of_unknown_size_explain_only_a_little_memory(per_tensor, verdict):
    memory = Series("rss", T, 2e8 + per_tensor * 20 * T, Role.MEMORY, Unit.BYTES)
    assert judge([*tensors(20 * T)[:2], memory]).verdict == verdict


def test_a_frozen_float32_is_found_in_a_file_that_rounds_it():
    rows = "".join(f"{time},{min(2**24, 16.6e6 + 200 * time):g}\n" for time in T + 0.123)
    recording = recording_of(f"time,updates\n{rows}", counter=["updates=float32"])
    assert overall.judge(recording).diagnosis == "overflow"


def test_after_a_rollover_growth_below_the_logical_count_is_a_leak():
    counter = Series("next", T, 20 * T - 2**31, Role.NEXT_ID)
    assert judge([*tensors(20 * T), counter]).diagnosis == "native_leak"


def test_a_float32_that_still_rises_past_its_precision_is_not_called_frozen():
    assert "loses counts" in result(2e9 + 50_000 * T, "float32")["summary"]
