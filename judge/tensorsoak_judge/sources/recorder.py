"""Keeps a probe's samples, and appends each to samples.csv, so that a kill loses none."""

import math
import os
from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.model.storage import as_line, description_of, save
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.units import format_duration

SYNC_SECONDS = 10
"""A power cut loses no more than this, and a full disk is tried again this often."""


class Recorder:
    """`describe` gives a name's series, still empty. A name may first appear in any sample."""

    def __init__(
        self, describe: Callable[[str], Series], path: Path | None, earlier: Recording | None = None
    ) -> None:
        """It goes on from `earlier`, if that is given."""
        self.notes: list[str] = []
        self._describe, self._path = describe, path
        self._started_at = (earlier and earlier.started_at) or datetime.now(UTC)
        self._columns: dict[str, tuple[Series, array[float]]] = {}
        for one in earlier.series if earlier else ():
            pairs = np.column_stack([one.times, one.values / one.scale])
            self._columns[one.name] = describe(one.name), array("d", pairs.tobytes())
        self._can_append = False
        """Whether the file has every column and row so far, and ends in a whole line."""
        self._failure = ""
        self._synced_at = 0.0

    def add(self, time: float, values: Mapping[str, float]) -> None:
        """The values are in the source's own units."""
        if new := [name for name in values if name not in self._columns]:
            self._columns |= {name: (self._describe(name), array("d")) for name in new}
            self._can_append = False
        for name, value in values.items():
            if math.isfinite(value):
                self._columns[name][1].extend((time, value))
        syncs = time - self._synced_at >= SYNC_SECONDS
        if syncs or not self._failure:
            line = as_line([time, *(values.get(name, math.nan) for name in self._columns)])
            self._write(time, line, syncs)

    def sync(self) -> None:
        """Puts all samples so far on the disk itself, if it has room."""
        if self._columns:
            last = max((pairs[-2] for _, pairs in self._columns.values() if pairs), default=0)
            self._write(last, "", syncs=True)

    def discard(self) -> None:
        """Removes its files, which would keep the next try of a refused run out of the folder."""
        if self._path:
            self._path.unlink(missing_ok=True)
            description_of(self._path).unlink(missing_ok=True)

    def recording(self) -> Recording:
        series = [
            replace(one, times=np.array(pairs[::2]), values=np.array(pairs[1::2]) * one.scale)
            for one, pairs in self._columns.values()
        ]
        return Recording(series, self._started_at, (*self.notes, *filter(None, [self._failure])))

    def _write(self, time: float, line: str, syncs: bool) -> None:
        if not self._path:
            return
        self._synced_at = time if syncs else self._synced_at
        appends, self._can_append = self._can_append, False
        try:
            if appends:
                with self._path.open("a") as file:
                    file.write(line)
                    if syncs:
                        file.flush()
                        os.fsync(file.fileno())
            else:
                save(replace(self.recording(), notes=tuple(self.notes)), self._path)
        except (OSError, BadInputError) as error:
            cause = error.__cause__ or error
            self._failure = self._failure or (
                f"{self._path} could not be written from {format_duration(time)} on"
                f" ({getattr(cause, 'strerror', cause)}); sampling went on in memory"
            )
        else:
            self._can_append, self._failure = True, ""
