"""Serves the page and one run's photos, on this machine only and under a secret path."""

import contextlib
import logging
import mimetypes
import secrets
import socket
import warnings
from collections.abc import Iterator

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from adsh_prg.data.images.files import UnreadableImage
from adsh_prg.errors import UserError
from adsh_prg.review.downloads import file_routes
from adsh_prg.review.routes import api_routes
from adsh_prg.review.session import Session

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 2**26
_PAGE_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'"
    ),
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
    app.register_blueprint(file_routes(session), url_prefix=f"/{token}")
    app.register_blueprint(api_routes(session), url_prefix=f"/{token}/api")

    @app.before_request
    def require_token() -> None:
        if not secrets.compare_digest(flask.request.path.split("/")[1].encode(), token.encode()):
            flask.abort(403, "Open the whole address that adsh-prg review printed.")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))
    for kind, code in [(UserError, 400), (UnreadableImage, 404), (OSError, 500)]:
        app.register_error_handler(kind, lambda error, code=code: ({"error": str(error)}, code))
    return app
