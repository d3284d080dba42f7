"""Serves the live page's files."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    # The page holds a token and buttons that break things: no foreign code, and no framing.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # modules of two versions must not meet after an upgrade
}


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}

    @router.api_route("/static/{name}", methods=["GET", "HEAD"])
    async def asset(name: str) -> Response:
        if not (path := files.get(name)):
            raise HTTPException(404)
        return Response(path.read_bytes(), headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])

    @router.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return await asset("index.html")

    return router
