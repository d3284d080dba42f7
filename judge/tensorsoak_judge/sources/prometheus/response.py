"""An answer of Prometheus's HTTP API, from a server or from a file."""

from typing import Any

from pydantic import BaseModel, Field, model_validator


class ApiResponse(BaseModel):
    status: str
    data: dict[str, Any] = {}
    error: str = ""
    warnings: list[str] = []
    infos: list[str] = []
    is_partial: bool = Field(False, alias="isPartial")
    """VictoriaMetrics says this in place of a warning."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, answer: Any) -> Any:
        """Servers other than Prometheus write null for what it leaves out."""
        if not isinstance(answer, dict):
            return answer
        return {key: value for key, value in answer.items() if value is not None}
