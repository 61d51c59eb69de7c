"""Two copies of a project grow apart and merge in any order, as a plain model of them says."""

import itertools
import shutil
from typing import NamedTuple

import frozen
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from adsh_prg import Project
from adsh_prg.files import JOURNAL

OWN = ["blue01", "green00", "green01", "red01"]
FURTHER = ["aqua00", "aqua01"]
FROM_FILE = {"blue00": "a", "red00": "b"}
sides, pictures = st.integers(0, 1), st.sampled_from([*OWN, *FURTHER, "red00"])


class Said(NamedTuple):
    number: int
    picture: str
    label: str  # may be empty
    replaces: frozenset


class TwoCopies(RuleBasedStateMachine):
    def __init__(self, home):
        super().__init__()
        self.home, self.runs = home, [home / "run", home / "laptop"]
        shutil.copytree(*self.runs)
        self.heard, self.has_further = [set(), set()], [False, False]
        self.paths = {picture: f"{picture}.png" for picture in [*OWN, *FROM_FILE]}
        self.paths |= {picture: f"../may/{picture}.png" for picture in FURTHER}
        self.numbers = itertools.count()

    def standing(self, side, picture):
        said = {each for each in self.heard[side] if each.picture == picture}
        replaced = {number for each in said for number in each.replaces}
        return {each for each in said if each.number not in replaced}

    def labels_of(self, side, picture):
        return {each.label for each in self.standing(side, picture)} or {FROM_FILE.get(picture, "")}

    @rule(side=sides, picture=pictures, label=st.sampled_from(["a", "b", "c", ""]))
    def label(self, side, picture, label):
        is_missing = picture in FURTHER and not self.has_further[side]
        if is_missing or self.labels_of(side, picture) == {label}:
            return
        Project(self.runs[side]).label({self.paths[picture]: label or None})
        replaces = frozenset(each.number for each in self.standing(side, picture))
        self.heard[side].add(Said(next(self.numbers), picture, label, replaces))

    @rule(side=sides)
    def merge(self, side):
        Project(self.runs[side]).merge(self.runs[1 - side])
        self.heard[side] |= self.heard[1 - side]

    @rule(side=sides, is_own_renamed=st.booleans())
    def sync_with_a_conflict(self, side, is_own_renamed):
        """A service keeps one version under the file's name, and the other beside it."""
        number = next(self.numbers)
        for name in (JOURNAL, "review.csv"):
            own, theirs = self.runs[side] / name, self.runs[1 - side] / name
            beside = own.with_stem(f"{own.stem} (conflicted copy {number})")
            if is_own_renamed:
                own.rename(beside)
            shutil.copy(theirs, own if is_own_renamed else beside)
        self.heard[side] |= self.heard[1 - side]

    @rule(side=sides, rest=st.sampled_from([b'{"format_version": 4, "id": "1', b"<<<<<<< HEAD\n"]))
    def tear_a_line(self, side, rest):
        with open(self.runs[side] / JOURNAL, "ab") as file:
            file.write(rest)

    @rule(side=sides)
    def drop_the_last_line_end(self, side):
        journal = self.runs[side] / JOURNAL
        journal.write_bytes(journal.read_bytes().rstrip())

    @rule(side=sides, share=st.floats(0, 1))
    def leave_half_a_table(self, side, share):
        content = (table := self.runs[side] / "review.csv").read_bytes()
        table.write_bytes(content[: int(share * len(content))])

    @rule(side=sides)
    def add_the_further_folder(self, side):
        if not self.has_further[side] and self.labels_of(side, "red00") == {"b"}:
            Project(self.runs[side], [self.home / "photos", self.home / "may"]).fit()
            self.has_further[side] = True

    @rule(picture=st.sampled_from(OWN))
    def move(self, picture):
        old, self.paths[picture] = self.paths[picture], f"x{self.paths[picture]}"
        (self.home / "photos" / old).rename(self.home / "photos" / self.paths[picture])

    @invariant()
    def both_agree_with_the_plain_model(self):
        for side, run in enumerate(self.runs):
            table = Project(run).labels().set_index("path")[["label", "source"]].fillna("")
            for picture, path in self.paths.items():
                if picture in FURTHER and not self.has_further[side]:
                    continue
                (label, source), said = table.loc[path], self.labels_of(side, picture)
                if len(said) > 1:
                    assert source == "disputed", picture
                else:
                    assert {"" if source == "predicted" else label} == said, picture
                    assert source != "disputed", picture


def test_no_label_is_lost_or_moved(tmp_path):
    first = tmp_path / "first"
    frozen.write_photos(first / "photos", count=2)
    frozen.write_photos(first / "may", {"aqua": (40, 200, 200)}, 2)
    frozen.weights.write_dinov2(first / "encoder")
    (first / "labels.csv").write_text("path,label\nblue00.png,a\nred00.png,b\n")
    frozen.fit(first, first / "labels.csv", overrides={"report": False})
    homes = (shutil.copytree(first, tmp_path / str(number)) for number in itertools.count())
    many = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: TwoCopies(next(homes)), settings=many)
