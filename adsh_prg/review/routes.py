"""The page's API. An answer that changed the journal names its revision in a header."""

from typing import Any

import flask

from adsh_prg.errors import UserError
from adsh_prg.inference.suggest import check_count
from adsh_prg.project.labels import decisions
from adsh_prg.project.labels.undo import ChangedSince, undo
from adsh_prg.review.session import Session
from adsh_prg.review.views import Place
from adsh_prg.runs.journal.state import Entry

_REQUIRED = object()


def api_routes(session: Session) -> flask.Blueprint:
    routes = flask.Blueprint("api", __name__)

    @routes.get("/state")
    def state() -> Any:
        return session.state()

    @routes.post("/order")
    def order() -> Any:
        place = Place(_field("view", str), _field("name", str), _field("other", str, ""))
        generation = session.newest
        return session.order(generation, place), {"X-Generation": generation.number}

    @routes.post("/photos")
    def photos() -> Any:
        ids = [_field("id", int, body={"id": id_}) for id_ in _field("ids", list)]
        return session.photos(ids, _field("view", str), _field("generation", int, 0))

    @routes.post("/find")
    def find() -> Any:
        return {"id": session.find(_field("path", str))}

    @routes.post("/label")
    def label() -> Any:
        changes = {
            _field("id", int, body=change): decisions.Change(
                _field("label", str, None, change),
                _field("setAside", bool, None, change),
                _field("isNewClass", bool, False, change),
                _field("classNumber", int, None, change),
            )
            for change in _field("changes", list)
        }
        return list(changes), _revision(session.label(changes))

    @routes.post("/add-class")
    def add_class() -> Any:
        name = _field("name", str)
        entry = session.decide(lambda draft: decisions.add_class(draft, name))
        return {"name": session.class_name(name)}, _revision(entry)

    @routes.post("/rename-class")
    def rename_class() -> Any:
        old, name = _field("old", str), _field("name", str)
        entry = session.decide(lambda draft: decisions.rename_class(draft, old, name))
        return {"name": session.class_name(name)}, _revision(entry)

    @routes.post("/merge-class")
    def merge_class() -> Any:
        name, into = _field("name", str), _field("into", str)
        entry = session.decide(lambda draft: decisions.merge_class(draft, name, into))
        return {"name": session.class_name(into)}, _revision(entry)

    @routes.post("/delete-class")
    def delete_class() -> Any:
        name = _field("name", str)
        return {}, _revision(session.decide(lambda draft: decisions.delete_class(draft, name)))

    @routes.post("/draw-checks")
    def draw_checks() -> Any:
        check_count(count := _field("count", int))
        session.draw_checks(count)
        return {}

    @routes.post("/undo")
    def undo_step() -> Any:
        revision, despite_later = _field("revision", int), _field("despiteLater", bool, False)
        try:
            entry = session.decide(lambda draft: undo(draft, revision, despite_later))
        except ChangedSince as error:
            return {"question": str(error)}
        if entry is None:
            return {"description": "That step was undone already"}
        first = next(iter(entry.photos.values()), None)
        return {"description": entry.description, "id": first and session.find(first.path)}

    @routes.post("/retrain")
    def retrain() -> Any:
        session.worker.start(fits=True)
        return session.state()

    return routes


def _field(name: str, kind: type, default: Any = _REQUIRED, body: Any = _REQUIRED) -> Any:
    body = flask.request.json if body is _REQUIRED else body
    if isinstance(body, dict) and name not in body and default is not _REQUIRED:
        return default
    if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
        raise UserError(f"the request needs {name!r}, of type {kind.__name__}")
    return body[name]


def _revision(entry: Entry | None) -> dict[str, int]:
    return {"X-Revision": entry.revision} if entry else {}
