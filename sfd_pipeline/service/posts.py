"""Tells the stand of every post, however it ends."""

import json
from contextlib import suppress

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sfd_pipeline.service.stand import Refused, Stand

FAILED = "sfd failed; the service's output has the details."
_NOT_LET_IN = 401, 403  # such a sender's words must not reach the operator
_LONGEST_SERIAL = 200


class Posts:
    """Middleware outside all others. The route leaves its verdict in `request.state.recorded`."""

    def __init__(self, app: ASGIApp, stand: Stand) -> None:
        self._app, self._stand = app, stand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("POST", "PUT"):
            return await self._app(scope, receive, send)
        request, status, ended = Request(scope), 500, False
        request.state.recorded = None

        def end(answer: bytes = b"") -> None:
            nonlocal ended
            if not ended:
                ended, outcome = True, request.state.recorded or _refused(request, status, answer)
                self._stand.end(outcome, more_follow="sfd-more-files" in request.headers)

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if message["type"] == "http.response.body":
                end(message.get("body", b""))  # so that the page is never behind the answer
            await send(message)

        self._stand.begin()
        try:
            await self._app(scope, receive, watch)
        finally:
            end()


def _refused(request: Request, status: int, answer: bytes) -> Refused:
    cause = FAILED
    with suppress(ValueError):
        cause = json.loads(answer)["detail"]
    unit = "" if status in _NOT_LET_IN else request.query_params.get("unit", "")
    return Refused(unit[:_LONGEST_SERIAL], cause)
