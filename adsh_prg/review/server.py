"""Serves the page and one run's photos, on this machine only and under a secret path."""

import contextlib
import io
import logging
import mimetypes
import secrets
import socket
import warnings
from collections.abc import Iterator
from typing import Any

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from adsh_prg.data.images.files import UnreadableImage, read_preview
from adsh_prg.data.labels.corrections import Correction
from adsh_prg.errors import UserError
from adsh_prg.review.session import Session

_HOST = "127.0.0.1"
_SIDES = {"small": 320, "large": 1600}
_LARGEST_REQUEST = 2**26
_PAGE_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextlib.contextmanager
def serving(session: Session, port: int) -> Iterator[tuple[BaseWSGIServer, str]]:
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log would repeat the token.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        listener = socket.create_server((_HOST, port), backlog=128)
    except OSError as error:
        raise UserError(f"cannot listen on port {port}; leave out --port ({error})") from error
    with listener:
        app = make_app(session, token)
        server = make_server(_HOST, port, app, threaded=True, fd=listener.fileno())
        try:
            yield server, f"http://{_HOST}:{listener.getsockname()[1]}/{token}/"
        finally:
            server.server_close()


def make_app(session: Session, token: str) -> flask.Flask:
    # Windows's registry may call a script plain text, and a browser then refuses to run it.
    for suffix, media_type in _PAGE_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = flask.Flask(__name__, f"/{token}/page", "page")
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=_LARGEST_REQUEST)
    app.register_blueprint(_routes(session), url_prefix=f"/{token}")

    @app.before_request
    def require_token() -> None:
        if not secrets.compare_digest(flask.request.path.split("/")[1].encode(), token.encode()):
            flask.abort(403, "Open the whole address that adsh-prg review printed.")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))
    for kind, code in [(UserError, 400), (UnreadableImage, 404), (OSError, 500)]:
        app.register_error_handler(kind, lambda error, code=code: ({"error": str(error)}, code))
    return app


def _routes(session: Session) -> flask.Blueprint:
    routes, request = flask.Blueprint("review", __name__), flask.request

    @routes.get("/")
    def page() -> Any:
        return flask.current_app.send_static_file("index.html")

    @routes.get("/photo/<any(small, large):size>/<int:number>")
    def photo(size: str, number: int) -> Any:
        path, content = session.root / session.path_of(number), io.BytesIO()
        read_preview(path, session.window, _SIDES[size]).save(content, "JPEG", quality=85)
        headers = {"Content-Type": "image/jpeg", "Cache-Control": "private, max-age=3600"}
        return content.getvalue(), headers

    @routes.get("/api/state")
    def state() -> Any:
        return session.state()

    @routes.post("/api/order")
    def order() -> Any:
        return session.order(*_fields(request.json, view=str, name=str))

    @routes.post("/api/photos")
    def photos() -> Any:
        numbers, view = _fields(request.json, ids=list, view=str)
        return session.photos([_fields({"id": number}, id=int)[0] for number in numbers], view)

    @routes.post("/api/label")
    def label() -> Any:
        (changes,) = _fields(request.json, changes=list)
        parsed = (_fields(change, id=int, label=str, setAside=bool) for change in changes)
        return session.label({number: Correction(*rest) for number, *rest in parsed})

    @routes.post("/api/add-class")
    def add_class() -> Any:
        return {"name": session.add_class(*_fields(request.json, name=str))}

    @routes.post("/api/rename-class")
    def rename_class() -> Any:
        return {"name": session.rename_class(*_fields(request.json, old=str, name=str))}

    @routes.post("/api/retrain")
    def retrain() -> Any:
        session.retraining.start()
        return session.state()

    return routes


def _fields(body: Any, **kinds: type) -> list[Any]:
    for name, kind in kinds.items():
        if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
            raise UserError(f"the request needs {name!r}, of type {kind.__name__}")
    return [body[name] for name in kinds]
