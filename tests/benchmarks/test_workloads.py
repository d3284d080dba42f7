import csv
import lzma
import os
import subprocess
import sys
from pathlib import Path

import pytest

MIB = 1 << 20


@pytest.mark.slow
def test_a_fresh_set_holds_the_installed_runtimes_and_is_never_overwritten(tmp_path):
    tools, out = tmp_path / "bin", tmp_path / "set"
    tools.mkdir()
    # The PATH holds a C compiler and no Go.
    (tools / "cc").write_text('#!/bin/sh\nPATH="$FULL_PATH" exec cc "$@"\n')
    (tools / "cc").chmod(0o755)

    def record():
        runs = ["py-lru-healthy-1", "py-lru-leak-1", "c-realloc-*-1", "go-*"]
        flags = ["--seed", "1", "--seconds", "2", "--out", out]
        return subprocess.run(
            [sys.executable, "-m", "benchmarks.workloads", *flags, *runs],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PATH": str(tools), "FULL_PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )

    first = record()
    assert (first.returncode, first.stderr) == (0, "Skipping the go runs: no go on the PATH\n")
    saved = {path: path.read_bytes() for path in out.iterdir()}
    second = record()
    assert second.returncode == 2
    assert "labels.csv exists" in second.stderr
    assert {path: path.read_bytes() for path in out.iterdir()} == saved

    header, *labels = (out / "labels.csv").read_text().splitlines()
    assert header == "name,series,leaks,plain"
    assert sorted(labels) == [
        "c-realloc-healthy-1,rss_bytes,no,",
        "c-realloc-leak-1,rss_bytes,yes,",
        "py-lru-healthy-1,rss_bytes,no,",
        "py-lru-leak-1,rss_bytes,yes,",
    ]
    with lzma.open(out / "samples.csv.xz", "rt") as file:
        last = {row["name"]: int(row["bytes"]) for row in csv.DictReader(file)}
    # The leaks are of 90 and 28 MiB. Each run draws its own cache size, so the margins are smaller.
    assert last["c-realloc-leak-1"] - last["c-realloc-healthy-1"] > 60 * MIB
    assert last["py-lru-leak-1"] - last["py-lru-healthy-1"] > 10 * MIB
