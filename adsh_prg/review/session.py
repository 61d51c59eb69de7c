"""The page's view of a run: the model's insight, with the newest labels laid over it."""

import collections
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from adsh_prg.data.labels.corrections import SET_ASIDE, Correction
from adsh_prg.data.labels.tables import clean
from adsh_prg.errors import UserError
from adsh_prg.project.class_names import spelling
from adsh_prg.project.collection import Collection
from adsh_prg.project.project import Project
from adsh_prg.review.insight import Insight
from adsh_prg.review.retraining import Retraining
from adsh_prg.runs.folder import Json


class Session:
    """A photo's id is its place in a list that only grows, so it holds across models."""

    def __init__(self, project: Project) -> None:
        self._project, collection = project, project.collection()
        config = collection.config
        if not collection.dataset.train.names or config.split.protocol != "given":
            raise UserError(
                f"review needs a run on a folder of images, with split.protocol=given; "
                f"{project.folder} has {config.data.source} and {config.split.protocol}"
            )
        self.root, self.window = Path(config.data.source), config.data.window
        self.retraining = Retraining(project, self._reload)
        self._book, self._lock = project.review_file(), threading.RLock()
        self._paths: list[str] = []
        self._ids: dict[str, int] = {}
        self._added: list[str] = []
        self._renamed: dict[str, str] = {}  # what the model's classes are called by now
        self._generation = 0
        self._adopt(collection)

    def path_of(self, number: int) -> str:
        if not 0 <= number < len(self._paths):
            raise UserError(f"there is no photo {number}")
        return self._paths[number]

    def state(self) -> Json:
        with self._lock:
            insight, given, retraining = self._insight, self._given(), self.retraining
            counts = collections.Counter(c.label for c in given.values() if not c.set_aside)
            recalls = {self._renamed.get(k, k): v for k, v in insight.recalls.items()}
            return {
                "name": self.root.name,
                "generation": self._generation,
                "photos": len(given),
                "setAside": sum(c.set_aside for c in given.values()),
                "changes": sum(c != self._start[path] for path, c in given.items()),
                "hasModel": bool(insight.classes),
                "score": insight.score,
                "classes": [
                    {"name": name, "labels": counts[name], "recall": recalls.get(name)}
                    for name in self._classes()
                ],
                "training": {
                    "running": retraining.is_running,
                    "message": retraining.message,
                    "error": retraining.error,
                },
            }

    def order(self, view: str, name: str) -> list[int]:
        insight = self._insight
        # A ranking may take seconds, and must not hold up a label.
        ranked = list(getattr(insight, view)) if view in ("next", "doubtful", "unfamiliar") else []
        with self._lock:
            given = self._given()
            if view == "class":
                ranked = self._members(name, given)
            elif view == "aside":
                return [self._ids[path] for path in given if given[path].set_aside]
            elif view == "all":
                ranked = list(given)
            elif view in ("next", "doubtful"):
                ranked = [path for path in ranked if given.get(path) == self._start.get(path)]
            return [self._ids[p] for p in ranked if p in given and not given[p].set_aside]

    def photos(self, numbers: Sequence[int], view: str = "") -> list[Json]:
        proposals = self._insight.doubtful if view == "doubtful" else {}
        with self._lock:
            found, insight = [], self._insight
            for number in numbers:
                path = self.path_of(number)
                row, (label, set_aside) = insight.rows.get(path), self._correction(path)
                guess, confidence = ("", None) if row is None else insight.guess(row)
                if path in proposals:
                    guess, confidence = proposals[path], None
                own = {"id": number, "path": path, "label": label, "setAside": set_aside}
                found.append(
                    own | {"guess": self._renamed.get(guess, guess), "confidence": confidence}
                )
            return found

    def label(self, changes: Mapping[int, Correction]) -> list[Json]:
        """Returns how the photos were before, which is what undoes it."""
        with self._lock:
            before, classes = self.photos(list(changes)), self._classes()
            labels = {c.label for c in changes.values()} - {"", *classes}
            spelt = {label: spelling(label, classes) for label in labels}
            self._added += [name for name in classes if name not in self._added]
            wanted = {
                self.path_of(number): Correction(spelt.get(label, label), set_aside)
                for number, (label, set_aside) in changes.items()
            }
            self._write(wanted)
            return before

    def add_class(self, name: str) -> str:
        with self._lock:
            name = spelling(name, self._classes())
            self._added.append(name)
            return name

    def rename_class(self, old: str, new: str) -> str:
        with self._lock:
            others = set(self._classes()) - {old}
            if (new := spelling(new, sorted(others))) in others:
                raise UserError(f"there is a class {new!r}; to merge them, relabel the photos")
            given = self._given().items()
            self._write({path: c._replace(label=new) for path, c in given if c.label == old})
            self._added = [new, *(name for name in self._added if name != old)]
            self._renamed = {k: new if v == old else v for k, v in self._renamed.items()}
            return new

    def _write(self, wanted: dict[str, Correction]) -> None:
        if (dataset := self._insight.collection.dataset).test:
            kept = {c.label for c in (self._given() | wanted).values() if not c.set_aside}
            if lost := {dataset.class_names[at] for at in dataset.test.labels} - kept:
                raise UserError(
                    f"{min(lost)!r} has test images, so it must keep a label and its name"
                )
        # A photo that is as the user's own files have it needs no row, which would overrule them.
        self._book.write({p: None if c == self._own.get(p) else c for p, c in wanted.items()})

    def _reload(self) -> None:
        self._adopt(self._project.collection())

    def _adopt(self, collection: Collection) -> None:
        insight, skipped = Insight(collection, self._project.folder), collection.dataset.skipped
        start = dict(zip(insight.paths, map(Correction, insight.labels), strict=True))
        with self._lock:
            book = self._book.read()
            self._own = {path: c for path, c in start.items() if clean(path) not in book}
            aside = (path for path, reason in skipped.items() if reason == SET_ASIDE)
            start |= {p: book.get(clean(p), Correction())._replace(set_aside=True) for p in aside}
            self._cleaned = {clean(path): path for path in start}
            for path in start:
                if self._ids.setdefault(path, len(self._paths)) == len(self._paths):
                    self._paths.append(path)
            names = {*insight.classes, *collection.dataset.class_names}
            self._insight, self._start, self._renamed = insight, start, {n: n for n in names}
            self._generation += 1

    def _given(self) -> dict[str, Correction]:
        book, cleaned = self._book.read(), self._cleaned
        return self._start | {cleaned[key]: c for key, c in book.items() if key in cleaned}

    def _correction(self, path: str) -> Correction:
        return self._book.get(path) or self._start.get(path, Correction())

    def _classes(self) -> list[str]:
        labels = {label for label, set_aside in self._given().values() if not set_aside}
        names = labels.union(self._added, self._renamed.values()) - {""}
        return sorted(names, key=str.casefold)

    def _members(self, name: str, given: Mapping[str, Correction]) -> list[str]:
        """Labelled or predicted so, from the most certain to the least."""
        insight = self._insight
        trained_as = next((old for old, new in self._renamed.items() if new == name), name)
        rows = [
            row
            for row, (path, guess) in enumerate(zip(insight.paths, insight.guesses, strict=True))
            if (given[path].label or self._renamed.get(guess)) == name
        ]
        return [insight.paths[rows[at]] for at in insight.surest_first(trained_as, rows)]
