"""The page's API. An answer that changed the journal names its revision in a header.

A step that needs the user's word again is answered with a `question`, and `despite` repeats it.
"""

from collections.abc import Callable
from typing import Any

import flask

from adsh_prg.errors import UserError
from adsh_prg.inference.suggest import check_count
from adsh_prg.project.labels import decisions, undo
from adsh_prg.project.labels.draft import Draft
from adsh_prg.review import shown
from adsh_prg.review.session import Choice, Session
from adsh_prg.review.views import Place
from adsh_prg.runs.journal.state import EDITED_TABLE, LABELLED, Entry

_REQUIRED = object()


def api_routes(session: Session) -> flask.Blueprint:
    routes = flask.Blueprint("api", __name__)
    routes.register_error_handler(undo.ChangedSince, lambda error: {"question": str(error)})

    @routes.get("/state")
    def state() -> Any:
        return session.state(requested_choice())

    @routes.post("/order")
    def order() -> Any:
        newest = session.newest
        ids = session.order(newest, _place(), requested_choice())
        return ids, {"X-Generation": newest.generation.number}

    @routes.post("/photos")
    def photos() -> Any:
        ids = [_field("id", int, body={"id": id_}) for id_ in _field("ids", list)]
        return session.photos(ids, _place(), requested_choice())

    @routes.post("/find")
    def find() -> Any:
        return {"id": session.find(_field("path", str))}

    @routes.post("/label")
    def label() -> Any:
        changes, seen = {}, {}
        for change in _field("changes", list):
            id_ = _field("id", int, body=change)
            changes[id_] = decisions.Change(
                _field("label", str, None, change),
                _field("setAside", bool, None, change),
                _field("isNewClass", bool, False, change),
                _field("classNumber", int, None, change),
            )
            if photo := _field("seen", dict, None, change):
                label = _field("classNumber", int, None, photo)
                seen[id_] = shown.ShownPhoto(label, _field("setAside", bool, body=photo))
        return {}, _revision(session.label(changes, None if _despite() else seen))

    @routes.post("/add-class")
    def add_class() -> Any:
        name = _field("name", str)
        entry = session.decide(lambda draft: decisions.add_class(draft, name))
        is_new = entry is not None
        return {"name": session.class_name(name), "isNew": is_new}, _revision(entry)

    @routes.post("/rename-class")
    def rename_class() -> Any:
        name = _field("name", str)
        entry = session.decide(lambda x: decisions.rename_class(x, _class(x, "old"), name))
        return {"name": session.class_name(name)}, _revision(entry)

    @routes.post("/merge-class")
    def merge_class() -> Any:
        entry = session.decide(
            lambda x: decisions.merge_class(x, _class(x, "name"), _class(x, "into"))
        )
        return {"name": session.class_name(_field("into", str))}, _revision(entry)

    @routes.post("/delete-class")
    def delete_class() -> Any:
        def delete(draft: Draft) -> Entry | None:
            name = _class(draft, "name")
            shown.require_label_count(
                draft, name, None if _despite() else _field("labels", int, None)
            )
            return decisions.delete_class(draft, name)

        return {}, _revision(session.decide(delete))

    @routes.post("/draw-checks")
    def draw_checks() -> Any:
        check_count(count := _field("count", int))
        session.draw_checks(count, _field("topsUp", bool, True))
        return {}

    def take_back(how: Callable[[Draft, int, bool], Entry | None]) -> Any:
        entry = session.decide(lambda draft: how(draft, _field("revision", int), _despite()))
        if entry is None:
            return {"description": "That was done already"}
        with session.project.store.reading() as state:
            is_of_photos = undo.first_step(state, entry).action in (LABELLED, EDITED_TABLE)
        first = next(iter(entry.photos.values()), None) if is_of_photos else None
        answer = {"description": entry.description, "id": first and session.find(first.path)}
        return answer, _revision(entry)

    routes.add_url_rule("/undo", "undo", lambda: take_back(undo.undo), methods=["POST"])
    routes.add_url_rule("/redo", "redo", lambda: take_back(undo.redo), methods=["POST"])

    @routes.post("/retrain")
    def retrain() -> Any:
        session.worker.start(fits=True)
        return {}

    return routes


def requested_choice() -> Choice:
    """Every request has it in its address."""
    given = flask.request.args
    precision, recall = (given.get(name, type=float) for name in ("precision", "recall"))
    return Choice(given.get("generation", 0, int), precision, recall, given.get("found", type=int))


def _place() -> Place:
    return Place(_field("view", str), _field("name", str, ""), _field("other", str, ""))


def _despite() -> bool:
    return _field("despite", bool, False)


def _class(draft: Draft, field: str) -> str:
    return shown.present_name(draft, _field(field, str), _field(f"{field}Number", int, None))


def _field(name: str, kind: type, default: Any = _REQUIRED, body: Any = _REQUIRED) -> Any:
    body = flask.request.json if body is _REQUIRED else body
    if isinstance(body, dict) and body.get(name) is None and default is not _REQUIRED:
        return default
    if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
        raise UserError(f"the request needs {name!r}, of type {kind.__name__}")
    return body[name]


def _revision(entry: Entry | None) -> dict[str, int]:
    return {"X-Revision": entry.revision} if entry else {}
