"""The web application: its routes, who may use them, and how it reports failures."""

import sqlite3
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from sfd_core import __version__
from sfd_pipeline.errors import user_message
from sfd_pipeline.service import api, pages
from sfd_pipeline.service.access import Access
from sfd_pipeline.service.bench import Bench
from sfd_pipeline.service.posts import FAILED, Posts


def build_app(bench: Bench, token: str = "") -> FastAPI:
    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=bench.model.follow, args=[stop], daemon=True).start()
        yield
        stop.set()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="sfd", version=__version__, lifespan=running, docs_url=None, redoc_url=None)
    app.include_router(api.routes(bench))
    app.include_router(pages.routes(bench))
    app.mount("/static", StaticFiles(packages=[("sfd_pipeline.service", "static")]))
    app.add_middleware(Posts, stand=bench.stand)
    app.add_middleware(Access, token=token, stand=bench.stand)  # the last one is asked first
    app.exception_handler(RequestValidationError)(_wrong_parameters)
    for kind in (OSError, sqlite3.Error, Exception):  # only the last is logged with its traceback
        app.exception_handler(kind)(_failure)
    return app


def _wrong_parameters(_: Request, error: RequestValidationError) -> JSONResponse:
    def sentence(problem: dict) -> str:
        unknown = f"there is no such parameter; use {', '.join(api.About.model_fields)}"
        cause = unknown if problem["type"] == "extra_forbidden" else problem["msg"]
        return f"{problem['loc'][-1]}: {cause.removeprefix('Value error, ')}."

    return JSONResponse({"detail": " ".join(map(sentence, error.errors()))}, 422)


def _failure(_: Request, error: Exception) -> JSONResponse:
    if message := user_message(error):
        return JSONResponse({"detail": message}, 503)
    return JSONResponse({"detail": FAILED}, 500)
