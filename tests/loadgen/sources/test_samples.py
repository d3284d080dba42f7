import csv
from contextlib import closing

from tensorsoak_loadgen.sources.csv_file import parse_csv, read_csv
from tensorsoak_loadgen.sources.samples import SampleWriter, write_series


def test_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    names = ["=1+1", "@cmd", "-x", "'+y", "'quoted'", 'a{b="c,d;e"}', "größe"]
    with closing(SampleWriter(tmp_path / "s.csv", names)) as writer:
        for time in range(3):
            writer.write(time, dict.fromkeys(names, 7.5))
    header = next(csv.reader((tmp_path / "s.csv").read_text().splitlines()))
    assert [cell for cell in header if cell[0] in "=+-@"] == []
    assert [series.name for series in read_csv(tmp_path / "s.csv")] == names


def test_a_file_cut_at_any_byte_gives_its_whole_rows_and_no_more(tmp_path):
    values = [99.0, 100.0, 1.5e22, 123456.789]
    with closing(SampleWriter(tmp_path / "s.csv", ["absent", "x"])) as writer:
        for time, value in enumerate(values):
            writer.write(time, {"x": value})
        written = (tmp_path / "s.csv").read_bytes()
    assert written.count(b"\n") == 5
    for end in range(written.index(b"\n") + 1, len(written) + 1):
        whole_rows = written[:end].count(b"\n") - 1
        assert parse_csv(written[:end])[-1].values.tolist() == values[:whole_rows]


def test_a_copy_of_series_is_not_scaled_a_second_time(tmp_path):
    original = parse_csv(b"time,rss (MiB),web\n0,1.5,1 KiB\n1,,2 KiB\n2,3,\n")
    write_series(tmp_path / "s.csv", original)
    rss, web = read_csv(tmp_path / "s.csv")
    assert (rss.times.tolist(), rss.values.tolist()) == ([0, 2], [1.5 * 2**20, 3 * 2**20])
    assert (web.unit, web.values.tolist()) == ("bytes", [1024, 2048])
