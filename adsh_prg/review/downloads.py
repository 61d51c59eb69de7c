"""The files that the page shows or hands over: photos, the report, the labels and the model."""

import io
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask

from adsh_prg.data.images.files import read_preview
from adsh_prg.review.session import Session
from adsh_prg.spreadsheet import write_table

_SIDES = {"small": 320, "large": 1600, "full": 6000}
# The report carries its styles, figures and script within it, and may reach nothing else.
_REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'"
)


def file_routes(session: Session) -> flask.Blueprint:
    routes, project = flask.Blueprint("files", __name__), session.project
    drawing = threading.Lock()  # Matplotlib's style is global.

    @routes.get("/")
    def page() -> Any:
        return flask.current_app.send_static_file("index.html")

    @routes.get("/photo/<any(small, large, full):size>/<int:number>")
    def photo(size: str, number: int) -> Any:
        found = session.file_of(number)
        if found is None:
            flask.abort(404, "This photo has been moved, changed or deleted.")
        path, digest = found
        headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
        if digest in flask.request.if_none_match:
            return "", 304, headers
        content, window = io.BytesIO(), session.newest.snapshot.collection.settings.data.window
        read_preview(path, window, _SIDES[size]).save(content, "JPEG", quality=85)
        return content.getvalue(), headers | {"Content-Type": "image/jpeg"}

    @routes.get("/report.html")
    def report() -> Any:
        from adsh_prg.reporting import run_report

        with drawing:
            content = run_report.write(project.folder).read_bytes()
        return content, {"Content-Security-Policy": _REPORT_POLICY}

    @routes.get("/labels.csv")
    def labels() -> Any:
        return _written("labels.csv", lambda to: write_table(to, project.labels().to_dict("list")))

    @routes.get("/model.onnx")
    def model() -> Any:
        return _written("model.onnx", project.export)

    return routes


def _written(name: str, write: Callable[[Path], None]) -> flask.Response:
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, name))
        content = io.BytesIO(Path(scratch, name).read_bytes())
    return flask.send_file(content, as_attachment=True, download_name=name)
