"""Keeping other sites out. Any page that the user visits could otherwise send requests to loopback."""

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


async def own_pages_only(request: Request, answer: RequestResponseEndpoint) -> Response:
    """Refuse what another origin asks for, except that the user may follow a link from it."""
    headers, own = request.headers, f"http://{request.headers['host']}"
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", own) != own or (is_foreign and not is_link):
        return PlainTextResponse("steelflow answers only its own pages.", 403)
    response = await answer(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
