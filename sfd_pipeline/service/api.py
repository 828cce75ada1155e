"""The routes that a test stand calls."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, BackgroundTasks, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator
from starlette.requests import ClientDisconnect

from sfd_core.data.dataset.sources import Source
from sfd_core.data.dates import parse_time
from sfd_core.data.readers.contents import MAX_FILE_BYTES
from sfd_core.decision.verdict import Diagnosis
from sfd_pipeline.service.bench import Bench

LONGEST_SERIAL = 200
_SILENCE_SECONDS = 60  # after which a sender is taken to have died
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_BODY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class About(BaseModel):
    """What the bench says about a recording. A misspelt name is refused, not passed over."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=1000, description="Its extension gives the format.")
    rpm: _Positive | None = Field(None, description="The nominal speed of the input shaft.")
    sample_rate: _Positive | None = Field(None, description="In Hz, for a file that carries none.")
    unit: str = Field("", max_length=LONGEST_SERIAL, description="The gearbox's serial number.")
    time: str = Field("", description="When it was recorded, as in 2025-01-31T08:30:00.")

    @field_validator("rpm", "sample_rate", mode="before")
    @classmethod
    def _empty_is_absent(cls, value: object) -> object:
        return value or None

    @field_validator("time")
    @classmethod
    def _in_iso_8601(cls, text: str) -> str:
        # In an address a + stands for a space, so +01:00 arrives without its sign.
        moment = parse_time(re.sub(r"(:\d\d[\d.]*) (\d\d:?\d\d)$", r"\1+\2", text))
        if text and not moment:
            raise ValueError("write it as in 2025-01-31T08:30:00")
        return moment.isoformat() if moment else ""


class Health(BaseModel):
    model_id: str
    dataset: str
    warning: str = Field(description="Why the model or its limits may be out of date; else empty.")


class Refusal(BaseModel):
    detail: str


_FIELDS = {"file": str, "sha256": str, "model_id": str} | Diagnosis.__annotations__
Verdict = create_model("Verdict", **{name: (kind, ...) for name, kind in _FIELDS.items()})  # type: ignore[call-overload]
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": meaning}
    for status, meaning in {
        413: "The file is past the limit.",
        415: "The body is a form, not the file itself.",
        422: "A parameter is missing or wrong.",
        503: "The verdict could not be recorded, so none is given.",
    }.items()
}


def routes(bench: Bench) -> APIRouter:
    router = APIRouter()
    cores = anyio.CapacityLimiter(os.process_cpu_count() or 1)  # more would only cost memory

    @router.get("/health")
    async def health() -> Health:
        """The model in use."""
        model_id = bench.model.in_use.model.model_id
        return Health(model_id=model_id, dataset=bench.name, warning=bench.model.trouble)

    @router.post(
        "/diagnose",
        response_model=Verdict,
        responses=_REFUSALS,
        openapi_extra={"requestBody": {"required": True, "content": _BODY}},
    )
    async def diagnose(
        about: Annotated[About, Query()], request: Request, afterwards: BackgroundTasks
    ) -> JSONResponse:
        """Judge and record the file that is the body. One that cannot be read is `invalid`."""
        with bench.uploads.arriving(about.name) as path:
            await _receive(request, path)
            source = Source(path, about.rpm, about.sample_rate, unit=about.unit, time=about.time)
            recorded, line = await anyio.to_thread.run_sync(
                bench.judge, source, about.name, limiter=cores
            )
        request.state.recorded = recorded
        afterwards.add_task(bench.uploads.make_room)
        return JSONResponse(line, headers={"Location": f"/evidence/{recorded.number}"})

    return router


async def _receive(request: Request, path: Path) -> None:
    """Write the body to `path` as it arrives."""
    too_large = HTTPException(413, f"The file is past the limit of {MAX_FILE_BYTES >> 30} GiB.")
    if int(request.headers.get("content-length", 0)) > MAX_FILE_BYTES:
        raise too_large
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as curl's --data-binary does.")
    try:
        with path.open("wb") as file, anyio.fail_after(_SILENCE_SECONDS) as patience:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > MAX_FILE_BYTES:
                    raise too_large
                file.write(chunk)
                patience.deadline = anyio.current_time() + _SILENCE_SECONDS
    except ClientDisconnect, TimeoutError:
        raise HTTPException(408, "The file did not arrive whole.") from None
