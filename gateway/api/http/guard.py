"""Keeps other sites' pages from driving the server through their visitors' browsers."""

import ipaddress
import re
from fnmatch import fnmatchcase

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell.errors import CitewellError, PermissionDenied

from .failures import error_response
from .settings import HttpSettings

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    # Not no-referrer, under which a browser may send the page's own POST with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]{1,5})?")
_LONGEST_HOST = 300


class Guard:
    def __init__(self, app: ASGIApp, settings: HttpSettings, own_host: str) -> None:
        self._app, self._origins = app, settings.allowed_origins
        self._hosts = ("localhost", "*.localhost", own_host.lower(), *settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._foreign_host(headers) or self._foreign_page(scope, headers)
        await (error_response(refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _foreign_host(self, headers: Headers) -> CitewellError | None:
        """Another site can point its own name at this machine (DNS rebinding), but it cannot own an address."""
        host = headers.get("host", "").lower()[:_LONGEST_HOST]
        if parts := _HOST_AND_PORT.fullmatch(host):
            name = parts[1] or parts[2]
            if _is_address(name) or any(fnmatchcase(name, pattern) for pattern in self._hosts):
                return None
        message = f"This server does not answer to the name '{host}'. Add it to CITEWELL_HTTP_ALLOWED_HOSTS."
        return PermissionDenied(message, reason="HOST_NOT_ALLOWED")

    def _foreign_page(self, scope: Scope, headers: Headers) -> CitewellError | None:
        if scope["method"] in ("GET", "HEAD") and scope["path"] == "/":
            return None  # Any site may link to the page.
        origin, site, host = headers.get("origin"), headers.get("sec-fetch-site"), headers["host"].lower()
        if origin in self._origins:
            return None
        if site is not None:
            # An image or a link carries no Origin, yet a GET of /query/ starts a run.
            allowed = site in ("same-origin", "none")
        elif (source := origin or headers.get("referer")) is not None:
            allowed = f"{source.lower()}/".startswith((f"http://{host}/", f"https://{host}/"))
        else:
            # Browsers send Sec-Fetch-Site only to localhost and over HTTPS, and a page can withhold its Referer.
            allowed = not (scope["path"].rstrip("/") == "/query" and _from_browser(headers))
        if allowed:
            return None
        message = "Another site's page may not call this server. Add its origin to CITEWELL_HTTP_ALLOWED_ORIGINS."
        return PermissionDenied(message, reason="ORIGIN_NOT_ALLOWED")


def _from_browser(headers: Headers) -> bool:
    """Both, because PowerShell also calls itself Mozilla, and Node also names a language."""
    return headers.get("user-agent", "").startswith("Mozilla/") and "accept-language" in headers


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
