"""Tells the stand of every post, however it ends."""

import json
import re
from contextlib import suppress

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from sfd_pipeline.service.api import LONGEST_SERIAL
from sfd_pipeline.service.stand import Batch, Refused, Stand

FAILED = "sfd failed; the service's output has the details."
_NOT_HTTP = "The call is not valid HTTP. Are spaces and umlauts in its address percent-encoded?"


def is_post(scope: Scope) -> bool:
    return scope.get("method") in ("POST", "PUT")


class Posts:
    """Middleware. The route leaves its verdict in `request.state.recorded`."""

    def __init__(self, app: ASGIApp, stand: Stand) -> None:
        self._app, self._stand = app, stand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_post(scope):
            return await self._app(scope, receive, send)
        request, ended = Request(scope), False
        request.state.recorded, turn = None, self._stand.begin(_batch(request))

        def end(answer: bytes = b"") -> None:
            nonlocal ended
            if not ended:
                ended = True
                self._stand.end(turn, request.state.recorded or _refused(request, answer))

        async def watch(message: Message) -> None:
            if message["type"] == "http.response.body":
                end(message.get("body", b""))  # so that the page is never behind the answer
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            end()


def protocol_for(stand: Stand) -> type:
    """The server refuses a malformed call itself, so that no middleware would hear of it."""

    class Protocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
        def send_400_response(self, msg: str) -> None:
            stand.interrupt(_NOT_HTTP)
            super().send_400_response(msg)

    return Protocol


def _batch(request: Request) -> Batch | None:
    """The page marks the files that are dropped together."""
    found = re.fullmatch(r"(\d{1,9}) files, (.+)", request.headers.get("sfd-batch", ""))
    return Batch(found[2], int(found[1])) if found else None


def _refused(request: Request, answer: bytes) -> Refused:
    cause = FAILED
    with suppress(ValueError):
        cause = json.loads(answer)["detail"]
    return Refused(request.query_params.get("unit", "")[:LONGEST_SERIAL], cause)
