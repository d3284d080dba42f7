from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.recorder import Recorder


def test_a_full_disk_loses_no_sample_and_is_noted_once_with_the_path(tmp_path):
    recorder = Recorder(Series, path := tmp_path / "samples.csv")
    recorder.add(0, {"x": 1})
    path.unlink()
    path.symlink_to("/dev/full")
    recorder.add(1, {"x": 2})
    recorder.add(2, {"x": 3})
    recording = recorder.recording()
    assert recording.series[0].values.tolist() == [1, 2, 3]
    (note,) = recording.notes
    assert str(path) in note
    assert "No space left" in note


def test_the_file_catches_up_once_there_is_room(tmp_path):
    recorder = Recorder(Series, path := tmp_path / "gone/samples.csv")
    recorder.add(0, {"x": 1})
    path.parent.mkdir()
    recorder.add(10, {"x": 2})
    assert (path.read_text(), recorder.recording().notes) == ("elapsed_seconds,x\n0,1\n10,2\n", ())
