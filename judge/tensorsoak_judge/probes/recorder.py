"""Keeps a probe's samples, and appends each to samples.csv, so that a kill loses none."""

import math
from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tensorsoak_judge.recording import Recording, Series
from tensorsoak_judge.samples_file import as_line, save
from tensorsoak_judge.units import format_duration


class Recorder:
    """`describe` gives a name's series, still empty. A name may first appear in any sample."""

    def __init__(self, describe: Callable[[str], Series], path: Path | None) -> None:
        self.notes: list[str] = []
        self._describe, self._path = describe, path
        self._started_at = datetime.now(UTC)
        self._columns: dict[str, tuple[Series, array[float]]] = {}

    def add(self, time: float, values: Mapping[str, float]) -> None:
        """The values are in the source's own units."""
        if new := [name for name in values if name not in self._columns]:
            self._columns |= {name: (self._describe(name), array("d")) for name in new}
        for name, value in values.items():
            if math.isfinite(value):
                self._columns[name][1].extend((time, value))
        if not self._path:
            return
        try:
            if new:
                save(self.recording(), self._path)
            else:
                with self._path.open("a") as file:
                    file.write(as_line([time, *(values.get(n, math.nan) for n in self._columns)]))
        except OSError as error:
            self.notes.append(
                f"{self._path} could not be written from {format_duration(time)} on"
                f" ({error.strerror}); sampling went on in memory"
            )
            self._path = None

    def recording(self) -> Recording:
        series = [
            replace(one, times=np.array(pairs[::2]), values=np.array(pairs[1::2]) * one.scale)
            for one, pairs in self._columns.values()
        ]
        return Recording(series, self._started_at, tuple(self.notes))
