"""The base of everything that users send."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class StrictModel(BaseModel):
    """Strict, so that `true` is no ID, and a misspelt key is not taken for an absent one."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("must be a JSON object")
        if unknown := [key for key in given if key not in cls.model_fields]:
            raise ValueError(f"unknown key {unknown[0]!r}; it takes {', '.join(cls.model_fields)}")
        return given
