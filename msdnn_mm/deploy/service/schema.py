"""What the OpenAPI document says of ``/predict``."""

from typing import Any

from pydantic import BaseModel, Field

from msdnn_mm.deploy.service.uploads import Limits


class FaceRecord(BaseModel):
    """One face. Positions are pixels in the upright picture."""

    box: list[float] = Field(description="x1, y1, x2, y2")
    age: float = Field(description="The estimate in years. It is no proof of age.")
    interval: list[float] | None = Field(description="Holds the true age at the service's level.")
    probability_at_least: dict[str, float] | None = Field(
        description="Of the age asked about, or over. Null means unknown, and the note says why.",
        examples=[{"18": 0.998}],
    )
    score: float | None = Field(description="The detector's confidence, from 0 to 1.")
    landmarks: list[list[float]] | None = Field(description="Eyes, nose and mouth corners.")
    model_age_range: list[float] | None = Field(description="The ages that the model knows.")
    note: str | None


class PhotoRecord(BaseModel):
    """The same record as a line of `msdnn predict --format jsonl`."""

    path: str | None = Field(description="The name of a form's file. It is never opened.")
    faces: list[FaceRecord]
    error: str | None


_BYTES = {"schema": {"type": "string", "format": "binary"}}
_FORM = {"schema": {"type": "object", "properties": {"file": _BYTES["schema"]}}}
REQUEST_BODY = {
    "required": True,
    "content": {"multipart/form-data": _FORM, "application/octet-stream": _BYTES},
}


def responses(limits: Limits) -> dict[int | str, dict[str, Any]]:
    """Each status with its meaning."""
    meanings = {
        200: "The faces, largest first but doubtful ones last.",
        400: "No photo, or one that cannot be read.",
        408: f"The upload was silent for {limits.silent_seconds:g} s, or took over "
        f"{limits.upload_seconds:g} s.",
        413: f"Over {limits.body_bytes / 1e6:g} MB or {limits.pixels / 1e6:g} megapixels.",
        422: "A parameter is not of its type.",
        503: f"{limits.waiting} photos or {limits.held_bytes / 1e6:g} MB are waiting already.",
    }
    return {code: {"model": PhotoRecord, "description": text} for code, text in meanings.items()}
