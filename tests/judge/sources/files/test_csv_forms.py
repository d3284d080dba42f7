"""The same samples, saved as people's tools save them, read the same."""

from datetime import UTC, datetime, timedelta

import pytest

from support.files import recording_of

MIB = 1 << 20
# Across midnight, from the 1st of February to the 2nd.
MOMENTS = [datetime(2024, 2, 1, 23, 59, tzinfo=UTC) + timedelta(seconds=30 * i) for i in range(6)]
TIMES = [0, 30, 60, 90, 120, 150]
MEBIBYTES = [1020.5, 1021.25, 1022.0, 1023.75, 1280.0, 1536.0]
ROWS = [f"{time},{size}" for time, size in zip(TIMES, MEBIBYTES, strict=True)]
CLEAN = "\n".join(["time,rss_mib", *ROWS, ""])


def table(header, row):
    return "\n".join([header, *map(row, MOMENTS, MEBIBYTES), ""])


def read(text, **options):
    recording = recording_of(text, **options)
    return recording.chosen(), recording.notes


def assert_is_the_clean_file(text, **options):
    (series,), _ = read(text, **options)
    assert series.times == pytest.approx(TIMES, abs=1e-3)
    assert series.values.tolist() == [size * MIB for size in MEBIBYTES]
    assert (series.role, series.unit) == ("memory", "bytes")


FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "windows-1252": f"Speicher für März\n{CLEAN}".encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "no-break spaces": CLEAN.replace(",", "   ").replace("   ", "\xa0 \xa0", 1),
    "titles": f"Memory, last night\nExported,2024-02-02\n\n{CLEAN}",
    "commented header": f"# made by a script\n# {CLEAN}# the end\n",
    "a row of units": "\n".join(["time,rss", "s,MiB", *ROWS, ""]),
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "a row without a time": CLEAN.replace("\n60", "\n,5\n60"),
    "a comment near the top": CLEAN.replace("\n30", "\n# restarted, I think\n30"),
    "empty cells": CLEAN.replace("\n60", "\n40,\n45,null\n50\n55,#N/A\n60"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a footer": CLEAN + "Average,1150.5\n",
    "newest first": "\n".join(["time,rss_mib", *ROWS[::-1], ""]),
    "shuffled": "\n".join(["time,rss_mib", *ROWS[::2], *ROWS[1::2], ""]),
    "overlapping exports": "\n".join(["time,rss_mib", *ROWS[:4], "time,rss_mib", *ROWS[2:], ""]),
    "grafana": "sep=,\r\n"
    + table(
        '"Time","{instance=""a:1"", job=""api""}"',
        lambda at, mib: f"{at:%F %T}," + (f"{mib} MiB" if mib < 1024 else f"{mib / 1024} GiB"),
    ),
    "grafana 6": table("Series;Time;Value", lambda at, mib: f"rss;{at:%FT%TZ};{mib * MIB:.0f}"),
    "text columns": table("host,rss (MiB),note,at", lambda at, mib: f'a,{mib},"x,\ny",{at:%F %T}'),
    "thousands": table("ts,rss", lambda at, mib: f'{at.timestamp()},"{mib * MIB:,.0f}"'),
    "german thousands": table(
        "ts;rss", lambda at, mib: f"{at:%d.%m.%Y %T};" + f"{mib * MIB:,.0f}".replace(",", ".")
    ),
    "epoch milliseconds": table("ts,rss_mib", lambda at, mib: f"{at.timestamp() * 1e3:.0f},{mib}"),
    "minutes": table("elapsed (min),rss_mib", lambda at, mib: f"{at.timestamp() / 60 % 1e4},{mib}"),
    "date and time apart": table("Date,Time,rss_mib", lambda at, mib: f"{at:%F,%T},{mib}"),
    "pandas' index": table(",time,rss_mib", lambda at, mib: f"{MOMENTS.index(at)},{at},{mib}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_files_result(form):
    assert_is_the_clean_file(FORMS[form])


@pytest.mark.parametrize(
    "form",
    [
        "%FT%T.000Z",
        "%F %T +0530",
        "%d/%m/%Y %T",
        "%m/%d/%y %I:%M:%S %p",
        "%b %d, %Y @ %T",
        "%a %b %d %T UTC %Y",
        "%d/%b/%Y:%T +0000",
        "%Y%m%d%H%M%S",
        "%T",
        "%s",
    ],
)
def test_a_way_to_write_the_time_gives_the_same_seconds(form):
    assert_is_the_clean_file(table("time,rss_mib", lambda at, mib: f'"{at:{form}}",{mib}'))


def test_a_zones_offset_carries_the_clock_change():
    (series,), _ = read("time,x\n2024-10-27T02:59+02:00,1\n2024-10-27T02:00+01:00,2\n")
    assert series.times.tolist() == [0, 60]


def test_local_clocks_going_back_do_not_weave_two_hours_into_one():
    clocks = ["01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]
    rows = [f"2024-10-27 {clock},{i * i}" for i, clock in enumerate(clocks)]
    (series,), notes = read("\n".join(["time,x", *rows, ""]))
    assert series.times.tolist() == [1200 * i for i in range(8)]
    assert series.values.tolist() == [i * i for i in range(8)]
    assert notes == ["line 6: read as the clocks going back an hour"]


def test_local_clocks_going_forward_are_pointed_out():
    rows = [f"2024-03-31 {clock},5" for clock in ("01:20", "01:40", "03:00", "03:20")]
    assert "line 4" in read("\n".join(["time,x", *rows, ""]))[1][0]


def test_rows_whose_seconds_were_dropped_are_spread_over_their_minute():
    assert_is_the_clean_file(table("time,rss_mib", lambda at, mib: f"{at:%F %H:%M},{mib}"))


def test_one_cell_settles_the_decimal_mark_of_its_column():
    assert read("t;x\n0;1.234\n1;1.234.567\n")[0][0].values.tolist() == [1234, 1234567]
    assert read("t;x\n0;1.234\n1;1.5\n")[0][0].values.tolist() == [1.234, 1.5]


def test_a_row_for_each_pod_and_time_gives_a_series_for_each_pod():
    rows = [f"{t},{pod},{t + base}" for t in range(3) for pod, base in (("a", 10), (" b ", 20))]
    (a, b), _ = read("\n".join(["time,pod,native", *rows, ""]))
    assert (a.name, a.role, a.values.tolist()) == ('native{pod="a"}', "native", [10, 11, 12])
    assert (b.name, b.times.tolist()) == ('native{pod="b"}', [0, 1, 2])
    assert a.target != b.target


def test_columns_of_one_name_are_told_apart():
    (first, second), _ = read("time,native,native\n0,1,2\n1,1,2\n")
    assert first.name != second.name
    assert first.target != second.target
    assert first.role == second.role == "native"


def test_a_number_that_was_cut_short_is_left_out():
    (series,), notes = read("time,rss\n0,148029440\n1,148029440\n2,1480")
    assert series.values.tolist() == [148029440, 148029440]
    assert "line 4" in notes[0]
