import sys

import pytest

from support.soak_runs import loaded
from support.soaks import contents
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.runner import run_soak
from tensorsoak_loadgen.target.program import NodeProgram


@pytest.mark.parametrize("flags", [{}, {"policies": ["legacy", "fixed"]}, {"repeat_for": 60}])
def test_a_command_is_refused_on_macos_and_leaves_no_file(monkeypatch, tmp_path, flags):
    program = NodeProgram(["node", "train.js"], "tensorsoak-tfjs")
    config = SoakConfig([loaded("healthy")], program=program, out=tmp_path, **flags)
    with monkeypatch.context() as patch, pytest.raises(BadInputError, match="needs Linux"):
        patch.setattr(sys, "platform", "darwin")
        run_soak(config, print, print)
    assert contents(tmp_path) == {}
