"""What cannot be read for certain is refused, with the line and the cure."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.files import recording_of
from tensorsoak_judge.sources.files.reader import MAX_BYTES, read_file
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError


@pytest.mark.parametrize(
    ("text", "message", "cure", "times", "values"),
    [
        (
            "day,x\n01/02/2024,5\n01/03/2024,7\n",
            "line 3.*'01/03/2024'.*--date-order",
            {"date_order": "dmy"},
            [0, 29 * 86400],
            [5, 7],
        ),
        (
            "t;x\n0;998\n1;1.234\n",
            "line 3.*'1.234'.*--decimal",
            {"decimal": "comma"},
            [0, 1],
            [998, 1234],
        ),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(text, message, cure, times, values):
    with pytest.raises(BadInputError, match=message):
        recording_of(text)
    (series,) = recording_of(text, **cure).series
    assert (series.times.tolist(), series.values.tolist()) == (times, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("PK\x03\x04", "workbook"),
        ("just words\nand more\n", "no row holds numbers.*--pattern"),
        ("sep=,\n\ntime,x\n0,1\n1,oops\n2,3\n", "line 5, column 'x': 'oops' is not a number"),
        ("time,x\n0,1\n1,2,5\n", "line 3 has 3 cells"),
        ("time;x\n0;1,5\n1;2.5\n", "line 3.*another decimal mark than line 2"),
        ("time,x\n2024-02-28,1\n2024-02-29,1\n2024-02-30,1\n", "line 4.*not a date"),
        ("time,x\n1.7E+12,1\n1.7E+12,2\n", "line 3.*finer times"),
        ("time,x\n" + "".join(f"{t % 20},{t}\n" for t in range(40)), "line 22.*back in time"),
        ('time,x\n0,1\n1,"2\n2,3\n3,4\n', "line 3"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_the_cause(text, message):
    with pytest.raises(BadInputError, match=message):
        recording_of(text)


def test_a_file_over_the_limit_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(BadInputError, match=r"huge\.csv: it is over the limit of 256 MiB"):
        read_file(str(tmp_path / "huge.csv"), Request("huge.csv"))


def test_too_many_rows_are_refused_before_they_are_parsed():
    header = ",".join(f"c{n}" for n in range(1000))
    # Parsing would stop at the row that is too wide.
    text = "\n".join([header, *["1,2"] * 200, "1," * 1001, *["1,2"] * 30_000, ""])
    with pytest.raises(BadInputError, match=r"over the limit of .* 30,000,000 cells"):
        recording_of(text)


CELLS = st.sampled_from(
    [
        *("time", "date", "rss (MiB)", "pod", "value", "x_total", "", " ", '"', "#", "Total", "s"),
        *("0", "1", "2", "-3", "1.234", "1,5", "1e999", "1e300", "nan", "1.2 GiB", "5m", "9" * 30),
        *("1700000000", "2024-01-02", "01/02/2024 03:04", "12:30", "1:02:03 PM", "Feb 30", "Jan 1"),
    ]
) | st.text(max_size=6)


@st.composite
def tables(draw):
    delimiter, width = draw(st.sampled_from(",;\t ")), draw(st.integers(1, 4))
    # Columns of a few values each get further into the reader than noise does.
    kinds = [st.sampled_from(draw(st.lists(CELLS, min_size=1, max_size=3))) for _ in range(width)]
    rows = [draw(st.tuples(*[CELLS] * width)), *draw(st.lists(st.tuples(*kinds), max_size=8))]
    return ("\n".join(map(delimiter.join, rows)) + draw(st.sampled_from(["", "\n"]))).encode()


@pytest.mark.slow
@settings(max_examples=400)
@given(tables() | st.binary())
def test_any_input_gives_sound_series_or_a_message(data):
    with suppress(BadInputError):
        for series in recording_of(data).series:
            assert series.times.shape == series.values.shape
            assert np.isfinite(series.values).all()
            assert (series.times >= 0).all()
            assert (np.diff(series.times) > 0).all()
