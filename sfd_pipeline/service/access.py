"""Who may use the service: programs and its own page, with the token if there is one."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sfd_pipeline.service.posts import is_post
from sfd_pipeline.service.stand import Stand

_ASK_FOR_TOKEN = {"WWW-Authenticate": 'Basic realm="sfd", charset="UTF-8"'}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


class Access:
    """Middleware that refuses a request before any of its body is read."""

    def __init__(self, app: ASGIApp, token: str, stand: Stand) -> None:
        self._app, self._token, self._stand = app, token, stand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        if refusal and is_post(scope):
            self._stand.interrupt("A call was not let in. Check the stand's token and address.")
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if _from_another_site(scope["method"], headers):
            return JSONResponse({"detail": "Pages of other sites may not use this service."}, 403)
        if self._token and not hmac.compare_digest(_given_token(headers), self._token.encode()):
            detail = "Send the token as `Authorization: Bearer TOKEN`, or as the password."
            return JSONResponse({"detail": detail}, 401, _ASK_FOR_TOKEN)
        # A site can point its own name at this machine, and so read the answers in a browser.
        if not self._token and not is_loopback(re.sub(r":\d*$", "", headers.get("host", ""))):
            detail = "Without a token, call the service as 127.0.0.1 or localhost."
            return JSONResponse({"detail": detail}, 403)
        return None


def _from_another_site(method: str, headers: Headers) -> bool:
    """Browsers say whose page asks, and programs say nothing. Following a link does no harm."""
    if method == "GET" and headers.get("sec-fetch-dest") == "document":
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _given_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":  # which a browser asks its user for; the user name is not used
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1")
