"""The service's routes."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from msdnn_mm.deploy.service import schema
from msdnn_mm.deploy.service.uploads import Intake, Limits, Upload
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.inference.estimator import AgeEstimator
from msdnn_mm.inference.writers import FileResult
from msdnn_mm.utils.errors import InputError, TooLargeError
from msdnn_mm.utils.parallel import worker_pool

# The browser itself then keeps the page from loading or sending anything elsewhere.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src blob: data:; connect-src 'self'"
)
# FastAPI would otherwise report each request to any OpenTelemetry set up in the environment.
_NO_TELEMETRY = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)


def create_app(estimator: AgeEstimator, usual_age: float, limits: Limits) -> FastAPI:
    """The application. ``usual_age`` is the one whose probability is given unless asked."""
    app = FastAPIOffline(
        title="msdnn_mm",
        description="Estimates the age of each face in a photo. An estimate is no proof of age.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
        exception_handlers={HTTPException: _refusal, RequestValidationError: _bad_parameter},
    )
    intake, workers = Intake(limits), worker_pool()
    page = Path(__file__).with_name("page.html").read_text(encoding="utf-8")

    def answer(upload: Upload, cropped: bool, at_least: float) -> JSONResponse:
        try:
            picture = read_photo(upload.content, max_pixels=limits.pixels)
            result, status = (
                FileResult(upload.name, estimator.predict(picture, cropped=cropped)),
                200,
            )
        except InputError as error:
            result = FileResult(upload.name, [], str(error))
            status = 413 if isinstance(error, TooLargeError) else 400
        return JSONResponse(result.to_dict(at_least), status)

    @app.post(
        "/predict",
        responses=schema.responses(limits),
        openapi_extra={"requestBody": schema.REQUEST_BODY},
    )
    async def predict(
        request: Request,
        at_least: Annotated[
            float, Query(allow_inf_nan=False, description="The age whose probability is given.")
        ] = usual_age,
        cropped: Annotated[bool, Query(description="Whether it is one face crop.")] = False,
    ) -> JSONResponse:
        """Estimate ages in one photo, sent as the body or in a form. It is not stored."""
        async with intake.upload(request) as upload:
            return await asyncio.wrap_future(workers.submit(answer, upload, cropped, at_least))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however busy the service is."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    return app


async def _refusal(request: Request, error: Any) -> JSONResponse:
    record = FileResult(None, [], error.detail).to_dict(0)
    return JSONResponse(record, error.status_code, error.headers)


async def _bad_parameter(request: Request, error: Any) -> JSONResponse:
    problems = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    return await _refusal(request, HTTPException(422, problems))
