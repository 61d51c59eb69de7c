"""The files that the page shows or hands over: photos, the report, the labels and the model."""

import dataclasses
import io
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from PIL import Image

from adsh_prg.data.images.files import read_preview
from adsh_prg.data.labels.own_rows import PREDICTED, SOURCE
from adsh_prg.errors import UserError
from adsh_prg.inference.explain import class_to_explain
from adsh_prg.inference.export import write_export
from adsh_prg.inference.promise import NO_PROMISE
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.tables import label_table
from adsh_prg.review.decision import Decision
from adsh_prg.review.routes import requested_choice
from adsh_prg.review.session import Session
from adsh_prg.review.taken_model import TakenModel
from adsh_prg.spreadsheet import write_table

_SIDES = {"small": 320, "large": 1600, "full": 6000}
# The report carries its styles, figures and script within it, and may reach nothing else.
_REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'"
)


def file_routes(session: Session) -> flask.Blueprint:
    routes, project = flask.Blueprint("files", __name__), session.project
    drawing = threading.Lock()  # Matplotlib's style is global, and heat maps take all cores.

    @routes.get("/")
    def page() -> Any:
        return flask.current_app.send_static_file("index.html")

    def taken_run() -> tuple[TakenModel, TrainedRun]:
        model = session.generation(requested_choice().generation).model
        if not (model and (run := model.run(session.labels(session.newest.snapshot)))):
            raise UserError("there is no model yet; train one first")
        return model, run

    def kept_decision(current: CurrentLabels) -> Decision | None:
        decision = session.decision(requested_choice(), current)
        return decision if decision and decision.is_kept else None

    def file_of(number: int) -> tuple[Path, str]:
        found = session.file_of(number)
        return found or flask.abort(404, "This photo has been moved, changed or deleted.")

    @routes.get("/photo/<any(small, large, full):size>/<int:number>")
    def photo(size: str, number: int) -> Any:
        path, digest = file_of(number)
        headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
        if digest in flask.request.if_none_match:
            return "", 304, headers
        window = session.newest.snapshot.collection.settings.data.window
        return _as_jpeg(read_preview(path, window, _SIDES[size]), headers)

    @routes.get("/why/<int:class_number>/<int:number>")
    def why(class_number: int, number: int) -> Any:
        newest, (model, run), (path, _) = session.newest, taken_run(), file_of(number)
        current = session.labels(newest.snapshot)
        if session.position(newest, number) in newest.snapshot.like(current.waiting_checks):
            raise UserError("a check shows nothing of the model until it has its label")
        label = class_to_explain(run, current.class_names.get(class_number, ""))
        with drawing:
            return _as_jpeg(model.explainer(model.names(current)).picture(path, label)[0], {})

    @routes.get("/report.html")
    def report() -> Any:
        from adsh_prg.reporting import run_report

        with drawing:
            content = run_report.write(taken_run()[0].folder, project.folder).read_bytes()
        return content, {"Content-Security-Policy": _REPORT_POLICY}

    @routes.get("/labels.csv")
    def labels() -> Any:
        snapshot, collection = session.newest.snapshot, project.collection(labels_only=True)
        shown, model = (
            session.labels(snapshot),
            session.generation(requested_choice().generation).model,
        )
        blind = {snapshot.photos.paths[at] for at in snapshot.blind(shown)}
        collection = dataclasses.replace(
            collection, run=model.run(shown) if model else None, unguessed=blind
        )
        table = label_table(collection, project.store.current(collection.require_photos()))
        if decision := kept_decision(shown):
            each = zip(table["path"], table[SOURCE], strict=True)
            paths = [path if source == PREDICTED else None for path, source in each]
            table |= decision.columns(paths)
        return _written("labels.csv", lambda path: write_table(path, table, for_people=True))

    @routes.get("/model.onnx")
    def model() -> Any:
        (_, run), decision = taken_run(), kept_decision(session.labels(session.newest.snapshot))
        promise = decision.promise if decision else NO_PROMISE
        return _written("model.onnx", lambda path: write_export(run.predictor, path, None, promise))

    return routes


def _as_jpeg(image: Image.Image, headers: dict[str, str]) -> tuple[bytes, dict[str, str]]:
    image.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue(), headers | {"Content-Type": "image/jpeg"}


def _written(name: str, write: Callable[[Path], None]) -> flask.Response:
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, name))
        content = io.BytesIO(Path(scratch, name).read_bytes())
    return flask.send_file(content, as_attachment=True, download_name=name)
