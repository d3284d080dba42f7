"""The example of docs/find-the-leak.md, from the leak to the proved fix."""

import re

import pytest

from support.processes import ROOT
from support.where import traced

PAGE = (ROOT / "docs/find-the-leak.md").read_text()


def assert_prints(shown, run):
    """Rates, times and pids vary."""
    varying = r'[\d.]+ (?:\w*B/\w+|m?s\b)|pid="\d+"'
    for line in re.sub(varying, "#", shown).splitlines()[1:]:
        assert line.removesuffix(".") in re.sub(varying, "#", run.text)


@pytest.mark.slow
@pytest.mark.waits
def test_the_example_names_its_line_and_proves_its_fix(tmp_path):
    (program,) = re.findall(r"```py\n(.*?)```", PAGE, re.DOTALL)
    finding, proof = re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "train.py").write_text(program)
    before = traced(tmp_path, "python", "train.py", out="before")
    assert before.status == 1
    assert_prints(finding, before)

    fixed = program.replace("frames = []", re.search(r"`(frames = .*?)`", PAGE)[1])
    (tmp_path / "train.py").write_text(f"import collections  # Every line moves.\n{fixed}")
    after = traced(tmp_path, "python", "train.py", flags=["--compare", "before"], out="after")
    assert after.status == 0, after.text
    assert_prints(proof, after)

    (tmp_path / "train.py").write_text(program.replace("render", "draw"))
    moved = traced(tmp_path, "python", "train.py", flags=["--compare", "before"], out="moved")
    assert moved.status == 1
    assert "fixed" not in [each["outcome"] for each in moved.result["comparison"]]
