"""The operator's page, and the pages that it leads to."""

import sqlite3
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Path
from fastapi.responses import HTMLResponse

from sfd_core.errors import SfdError
from sfd_core.evaluation.reports.pages import templates_of
from sfd_pipeline.errors import user_message
from sfd_pipeline.service.bench import Bench
from sfd_pipeline.store.entry import findings_text, levels_text

ACTIONS = {"pass": "Release", "faults": "Hold", "unknown": "Hold", "invalid": "Measure again"}
MOST_ROWS = 50
_OWN_PAGE = "default-src 'self'; img-src data:; frame-ancestors 'none'"
# A report may come from a shared MLflow server, so it gets no access to the service.
_DOCUMENT = "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors 'none'"

_templates = templates_of(
    "sfd_pipeline.service", findings=findings_text, levels=levels_text, action=ACTIONS.__getitem__
)


def routes(bench: Bench) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def from_record(today: date) -> dict[str, Any]:
        try:
            units = bench.record.units_since(datetime.combine(today, time()))
            return {"units": units, "latest": bench.record.latest_at_bench(MOST_ROWS)}
        except (OSError, sqlite3.Error) as error:  # the stand is shown even on a full disk
            return {"unreadable": user_message(error), "latest": []}

    async def now() -> dict[str, Any]:
        today, model = date.today(), bench.model.in_use.model
        # First, since it may take a while, in which the stand moves on.
        recorded = await anyio.to_thread.run_sync(from_record, today)
        return recorded | {
            "name": bench.name,
            "model_id": model.model_id,
            "simulated": model.extractor.spec.setup.simulated,
            "trouble": bench.model.trouble,
            "today": today,
            "shown": bench.stand.shown,
            "waiting": bench.stand.waiting,
        }

    @router.get("/")
    async def operator_page() -> HTMLResponse:
        return _page("bench.html", **await now())

    @router.get("/live")
    async def live_parts() -> HTMLResponse:
        return _page("live.html", **await now())

    @router.get("/search")
    def search(text: str = "") -> HTMLResponse:
        found = list(bench.record.search(text, MOST_ROWS))[::-1]
        return _page("search.html", text=text, found=found, most=MOST_ROWS)

    @router.get("/evidence/{number}")
    def evidence(number: Annotated[int, Path(ge=0, lt=2**63)]) -> HTMLResponse:
        return _document(lambda: bench.evidence(number))

    @router.get("/trend")
    def trend(unit: str) -> HTMLResponse:
        return _document(lambda: bench.trend(unit))

    @router.get("/report")
    def report() -> HTMLResponse:
        return _document(bench.report)

    return router


def _page(template: str, status: int = 200, **context: object) -> HTMLResponse:
    headers = {"Content-Security-Policy": _OWN_PAGE, "Cache-Control": "no-store"}
    return HTMLResponse(_templates.get_template(template).render(context), status, headers)


def _document(render: Callable[[], str]) -> HTMLResponse:
    try:
        return HTMLResponse(render(), headers={"Content-Security-Policy": _DOCUMENT})
    except SfdError as error:
        return _page("message.html", 404, message=str(error))
