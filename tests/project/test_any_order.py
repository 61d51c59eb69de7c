"""Any sequence of decisions leaves the labels that a plain model of them has."""

import copy
import dataclasses
import itertools
import shutil

import frozen
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from page import Page, read_cells, write_cells

from adsh_prg import Project
from adsh_prg.runs.folder import RunFolder

PICTURES = [f"{colour}0{number}" for colour in frozen.COLOURS for number in range(2)]
FROM_FILE = {"blue00": "a", "red00": "b"}
NAMES = st.sampled_from("abcd")
pictures, tabs = st.sampled_from(PICTURES), st.integers(0, 1)


@dataclasses.dataclass
class Plain:
    """By picture, whatever its file is called."""

    labels: dict
    aside: set
    classes: set

    def relabel(self, old, new):
        self.labels = {k: new if label == old else label for k, label in self.labels.items()}
        self.labels = {picture: label for picture, label in self.labels.items() if label}
        self.classes = (self.classes - {old}) | {new} - {""}


class Labelling(RuleBasedStateMachine):
    def __init__(self, home):
        super().__init__()
        self.home, self.table = home, home / "run/review.csv"
        self.pages = [Page(home / "run"), Page(home / "run")]
        self.paths = {picture: f"{picture}.png" for picture in PICTURES}
        self.plain = Plain(dict(FROM_FILE), set(), {"a", "b"})
        self.steps = []  # each one's revision, and the plain model before it
        self.opened = read_cells(self.table)  # a spreadsheet's copy

    def decide(self, tab, act):
        before, page = copy.deepcopy(self.plain), self.pages[tab]
        count = len(page.steps)
        act(page)
        if len(page.steps) > count:
            self.steps.append((page.steps[-1], before))

    def id_of(self, page, picture):
        """A server may not have noticed a move yet."""
        known = page.view("search")
        return next(photo["id"] for path, photo in known.items() if picture in path)

    @rule(tab=tabs, picture=pictures, name=NAMES | st.just(""))
    def label(self, tab, picture, name):
        change = {"id": self.id_of(self.pages[tab], picture), "label": name, "isNewClass": True}
        self.decide(tab, lambda page: page.post("label", changes=[change]))
        self.plain.labels[picture] = name
        self.plain.relabel("", "")
        self.plain.classes |= {name} - {""}

    @rule(tab=tabs, picture=pictures, is_aside=st.booleans())
    def set_aside(self, tab, picture, is_aside):
        change = {"id": self.id_of(self.pages[tab], picture), "setAside": is_aside}
        self.decide(tab, lambda page: page.post("label", changes=[change]))
        (self.plain.aside.add if is_aside else self.plain.aside.discard)(picture)

    @rule(tab=tabs, old=NAMES, new=NAMES | st.just(""))
    def rename_merge_or_delete(self, tab, old, new):
        if old not in self.plain.classes or old == new:
            return
        if not new:
            self.decide(tab, lambda page: page.post("delete-class", name=old))
        elif new in self.plain.classes:
            self.decide(tab, lambda page: page.post("merge-class", name=old, into=new))
        else:
            self.decide(tab, lambda page: page.post("rename-class", old=old, name=new))
        self.plain.relabel(old, new)

    @rule(tab=tabs)
    def undo(self, tab):
        if self.steps:
            revision, self.plain = self.steps.pop()
            assert "question" not in self.pages[tab].post("undo", revision=revision)

    @rule(picture=pictures, name=NAMES | st.none())
    def edit_the_table(self, picture, name):
        """Gives a label, or deletes the row of a photo that no label file names."""
        Project(self.home / "run").labels()  # which notices any move
        header, *rows = read_cells(self.table)
        others = [row for row in rows if row[0] != self.paths[picture]]
        if name is not None:
            self.pages[0].post("add-class", name=name)  # or a former name would mean its class
            header, *_ = read_cells(self.table)
            write_cells(self.table, [header, *others, [self.paths[picture], name, ""]])
            self.plain.labels[picture] = name
            self.plain.classes.add(name)
        elif picture not in FROM_FILE and others[-1:] == rows[-1:]:  # A lost end withdraws nothing.
            write_cells(self.table, [header, *others])
            self.plain.labels.pop(picture, None)
        else:
            return
        self.plain.aside.discard(picture)
        self.steps.clear()
        Project(self.home / "run").labels()
        self.opened = read_cells(self.table)

    @rule()
    def save_a_stale_copy(self):
        write_cells(self.table, self.opened)

    @rule(picture=st.sampled_from([picture for picture in PICTURES if picture not in FROM_FILE]))
    def move(self, picture):
        old, self.paths[picture] = self.paths[picture], f"x{self.paths[picture]}"
        (self.home / "photos" / old).rename(self.home / "photos" / self.paths[picture])

    @rule(tab=tabs)
    def restart(self, tab):
        self.pages[tab] = Page(self.home / "run")

    @rule(tab=tabs)
    def retrain(self, tab):
        used = [x for picture, x in self.plain.labels.items() if picture not in self.plain.aside]
        if len(set(used)) < 2:
            return
        state = self.pages[tab].retrain()
        assert (state["training"]["error"], state["changes"]) == ("", 0)
        other = self.pages[1 - tab]
        other.wait_until(lambda state: state["hasModel"] and not state["changes"])
        summary = RunFolder(self.home / "run").require("summary")
        counts = dict(zip(summary["class_names"], summary["labeled_counts"], strict=True))
        assert counts == {name: used.count(name) for name in used}

    @invariant()
    def both_servers_agree_with_the_plain_model(self):
        for page in self.pages:
            photos = {path.lstrip("x")[:-4]: photo for path, photo in page.view("search").items()}
            labels = {picture: x["label"] for picture, x in photos.items() if x["label"]}
            aside = {picture for picture, photo in photos.items() if photo["setAside"]}
            assert Plain(labels, aside, set(page.classes())) == self.plain


def test_any_order_of_decisions(tmp_path):
    first = tmp_path / "first"
    frozen.write_photos(first / "photos", count=2)
    frozen.weights.write_dinov2(first / "encoder")
    (first / "labels.csv").write_text("path,label\nblue00.png,a\nred00.png,b\n")
    frozen.fit(first, first / "labels.csv", overrides={"report": False})
    homes = (shutil.copytree(first, tmp_path / str(number)) for number in itertools.count())
    many = settings(max_examples=15, stateful_step_count=30)
    run_state_machine_as_test(lambda: Labelling(next(homes)), settings=many)
