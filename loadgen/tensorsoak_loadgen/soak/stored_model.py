"""The base of every model that a soak keeps as a JSON file."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from tensorsoak_judge.support import replacing


class StoredModel(BaseModel):
    """A field with an alias has that name in the file."""

    model_config = ConfigDict(populate_by_name=True)

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        try:
            return cls.model_validate(json.loads(data))
        except (ValueError, RecursionError):
            return None

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing, damaged, or of another kind."""
        try:
            return cls.parse(path.read_bytes())
        except OSError:
            return None

    def to_json(self, indent: int | None = 2) -> str:
        # json.dumps can escape a file name that is not UTF-8, which pydantic's encoder refuses.
        fields = self.model_dump(mode="json", by_alias=True)
        return json.dumps(fields, indent=indent, separators=None if indent else (",", ":")) + "\n"

    def write(self, path: Path, indent: int | None = 2) -> None:
        with replacing(path) as file:
            file.write(self.to_json(indent))
