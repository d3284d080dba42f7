import csv
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.files import recording_of
from tensorsoak_judge.model.recording import Recording, Role, Series, Unit
from tensorsoak_judge.model.storage import load, save
from tensorsoak_judge.sources.recorder import Recorder


def as_lists(recording):
    series = [{**vars(s), "times": [*s.times], "values": [*s.values]} for s in recording.series]
    started = recording.started_at and recording.started_at.isoformat()
    return {**vars(recording), "series": series, "notes": [*recording.notes], "started_at": started}


@st.composite
def any_series(draw):
    times = sorted(draw(st.sets(st.floats(0, 1e11), max_size=6)))
    values = [draw(st.floats(-1e50, 1e50)) for _ in times]
    scale = draw(st.sampled_from([1, 1024, 1e6]))
    kind = draw(st.sampled_from(Role)), draw(st.sampled_from(Unit)), draw(st.text())
    return Series(draw(st.text()), np.array(times), np.array(values) * scale, *kind, scale)


@given(
    st.lists(any_series(), max_size=4),
    st.sampled_from(["2025-03-01T06:00:00.25", "2025-03-01T06:00+05:30"]),
    st.lists(st.text(), max_size=2),
)
def test_a_recording_loads_as_it_was_saved(tmp_path_factory, series, start, notes):
    path = tmp_path_factory.mktemp("saved") / "samples.csv"
    recording = Recording(
        series, datetime.fromisoformat(start), notes, warnings=notes[::-1], skip=1.5
    )
    save(recording, path)
    assert as_lists(load(path)) == as_lists(recording)


def test_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    names = ["=1+1", "@cmd", "-x", "'+y", "'quoted'", 'a{b="c,d;e"}', "größe"]
    recorder = Recorder(Series, tmp_path / "s.csv")
    for time in range(3):
        recorder.add(time, dict.fromkeys(names, 7.5))
    text = (tmp_path / "s.csv").read_text()
    assert [cell for cell in next(csv.reader(text.splitlines())) if cell[0] in "=+-@"] == []
    assert [series.name for series in recording_of(text).series] == names


@pytest.mark.parametrize("read", [load, lambda path: recording_of(path.read_bytes())])
def test_a_file_cut_at_any_byte_gives_its_whole_rows_and_no_more(tmp_path, read):
    values, path = [99.0, 100.0, 1.5e22, 123456.789], tmp_path / "s.csv"
    recorder = Recorder(Series, path)
    for time, value in enumerate(values):
        recorder.add(time, {"absent": np.nan, "x": value})
    written = path.read_bytes()
    assert written.count(b"\n") == 5
    for end in range(written.index(b"\n") + 1, len(written) + 1):
        path.write_bytes(written[:end])
        assert read(path).series[-1].values.tolist() == values[: written[:end].count(b"\n") - 1]


def test_a_series_that_appears_late_is_on_disk_at_once(tmp_path):
    recorder = Recorder(Series, tmp_path / "s.csv")
    for time, sample in enumerate([{"a": 1}, {"a": 2, "b": 5}, {"b": 6}]):
        recorder.add(time, sample)
    assert (tmp_path / "s.csv").read_text() == "elapsed_seconds,a,b\n0,1,\n1,2,5\n2,,6\n"


def test_a_column_keeps_the_unit_that_its_name_states(tmp_path):
    save(recording_of("time,rss (MiB)\n0,1.5\n1,\n2,3\n"), tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_text() == "elapsed_seconds,rss (MiB)\n0,1.5\n2,3\n"
    assert load(tmp_path / "s.csv").series[0].values.tolist() == [1.5 * 2**20, 3 * 2**20]


def test_a_file_that_was_edited_since_is_not_read_by_its_old_description(tmp_path):
    save(recording_of("time,a,b\n0,1,2\n1,3,4\n"), tmp_path / "s.csv")
    (tmp_path / "s.csv").write_text("elapsed_seconds,b,a\n0,2,1\n1,4,3\n")
    assert load(tmp_path / "s.csv") is None
