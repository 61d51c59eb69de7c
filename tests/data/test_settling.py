"""What is not used is named, and a field settles it."""

import re
import shlex

import pytest
from photos import labels_by_name, load, write_images

from adsh_prg.cli.flags import split_overrides
from adsh_prg.data.folders.companions import companions
from adsh_prg.data.labels.classes import Label
from adsh_prg.data.labels.odd_classes import odd_classes
from adsh_prg.data.settings import Exclusions
from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.project.settings import Given

NAMES = [f"{letter}.png" for letter in "abcdef"]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


def offered(message, field):
    """The flag that a message offers, as `load` takes it after a shell has read it."""
    flag = re.search(rf"--config\.data\.{field}=('[^']*'|[^\s,]+)", message)[0]
    return {field: Given.read(split_overrides(shlex.split(flag))[1]).values[f"data.{field}"]}


SPLIT = """path,label,part
a.png,x,Train
b.png,y,training
c.png,y,holdout
d.png,x,val
e.png,x,unlabeled
f.png,x,spare
"""


def refusal(root, *texts, **fields):
    with pytest.raises(UserError, match="can be read in several ways") as raised:
        load(root, *texts, **fields)
    return str(raised.value)


@pytest.mark.parametrize("name", ["-1", "no_label", "Untagged"])
def test_what_plainly_is_no_label_is_none_unless_it_is_kept(root, name):
    write_images(root, "x/a.png", "y/b.png", f"{name}/c.png")
    for texts in [(), (f"path,label\na,x\nb,y\nc,{name}",)]:
        assert labels_by_name(load(root, *texts))[f"{name}/c.png"] is None
        assert name in load(root, *texts, rename=[f"{name}={name}"]).class_names
        assert name in load(root, *texts, meant=["*"]).class_names  # as in a stored run


@pytest.mark.parametrize("name", ["#recycle", "x;y", "x."])
def test_an_odd_class_stops_the_command_until_it_is_settled(root, name):
    said = refusal(write_images(root, "x/a.png", "x/d.png", "y/b.png", f"{name}/c.png"))
    assert load(root, **offered(said, "rename")).class_names == ("x", "y")
    assert name in load(root, **offered(said, "meant")).class_names


def test_masks_stop_the_command_until_they_are_settled(root):
    names = [f"{'xy'[at % 2]}/{at}{kind}.png" for at in range(4) for kind in ("", "_mask")]
    said = refusal(write_images(root, *names))
    assert len(load(root, **offered(said, "exclude")).train.names) == 4
    assert len(load(root, **offered(said, "meant")).train.names) == 8


def test_labels_that_would_replace_the_subfolders_stop_the_command(root):
    write_images(root, "x/a.png", "x/b.png", "y/c.png", "d.png")
    text = "path,label\na,x\nd,y"
    assert "subfolders=classes and else --config.data.subfolders=ignored" in refusal(root, text)
    for choice, labeled in [("classes", 4), ("ignored", 2)]:
        assert (load(root, text, subfolders=choice).train.labels >= 0).sum() == labeled
    assert (load(root, "path,label\na,x\nc,y").train.labels >= 0).sum() == 2


def test_a_split_column_stops_the_command_and_is_then_read_as_folders_are(root):
    said = refusal(write_images(root, *NAMES), SPLIT)
    assert load(root, SPLIT, **offered(said, "meant")).test is None
    dataset = load(root, SPLIT, **offered(said, "split_column"))
    assert labels_by_name(dataset) == {"a.png": "x", "b.png": "y", "e.png": None}
    assert labels_by_name(dataset, "test") == {"c.png": "y"}
    assert re.search("'val' is held out.*'spare' is none of", dataset.skipped["./"])


def test_a_table_of_splits_divides_class_folders_and_is_never_taken_for_labels(root):
    write_images(root, "x/a.png", "x/b.png", "y/c.png")
    text = "path,split\na,train\nb,test\nc,train"
    assert labels_by_name(load(root, text, split_column="split"), "test") == {"x/b.png": "x"}
    with pytest.raises(UserError, match="no label column"):
        load(root, text)


def test_lists_that_are_named_for_parts_divide_class_folders(root):
    write_images(root, "images/x/a.png", "images/x/b.png", "images/y/c.png")
    (root / "test.txt").write_text("x/b\n")
    dataset = load_dataset(str(root), [str(root / "test.txt")])
    assert labels_by_name(dataset) == {"images/x/a.png": "x", "images/y/c.png": "y"}
    assert labels_by_name(dataset, "test") == {"images/x/b.png": "x"}


def test_rename_says_which_part_a_number_is_and_leaves_the_labels_alone(root):
    text = "path,label,fold\na,0,0\nb,1,0\nc,0,1"
    with pytest.raises(UserError, match=r"none of \['0', '1'\].*rename=fold:0=train"):
        load(write_images(root, *NAMES[:3]), text, split_column="fold")
    dataset = load(root, text, split_column="fold", rename=["fold:0=train", "fold:1=test"])
    assert labels_by_name(dataset, "test") == {"c.png": "0"}


def test_a_second_file_cannot_train_on_a_held_out_image(root):
    more = "path,label\nc.png,y\nd.png,x"
    dataset = load(write_images(root, *NAMES), SPLIT, more, split_column="part")
    assert dataset.train.names == ["a.png", "b.png", "e.png"]
    with pytest.raises(UserError, match="images in two parts"):
        load(root, SPLIT + "c.png,y,train", split_column="part")


@pytest.mark.parametrize(
    ("test", "scored", "pool"),
    [("id_code\nd", "c", "de"), ("id_code,grade\nd,x", "d", "e")],
)
def test_val_csv_is_scored_unless_test_csv_has_labels(root, test, scored, pool):
    write_images(root, *(f"set/images/{name}" for name in NAMES[:5]))
    for stem, text in {"train": "a,x\nb,y", "val": "c,y"}.items():
        (root / f"set/{stem}.csv").write_text(f"id_code,grade\n{text}")
    (root / "set/test.csv").write_text(test)
    dataset = load(root)
    assert dataset.test.names == [f"set/images/{scored}.png"]
    assert dataset.train.names == [f"set/images/{letter}.png" for letter in f"ab{pool}"]


def test_val_csv_trains_only_if_it_is_given(root):
    write_images(root, *NAMES[:3])
    (root / "train.csv").write_text("path,label\na,x\nb,y")
    (root / "val.csv").write_text("path,label\nc,y")
    assert load(root).train.names == NAMES[:2]
    both = load_dataset(str(root), [str(root / "train.csv"), str(root / "val.csv")])
    assert (labels_by_name(both)["c.png"], both.test) == ("y", None)


def test_where_keeps_some_rows_of_the_files_that_have_the_column(root, caplog):
    rows = ["a,x,1,me", "b,y,1.00E+00,Ｙou", "c,y,0,me", "f,y,0,me", "d,y,1,bot"]
    text = "\n".join(["ImageID,LabelName,Confidence,By", *rows])
    load(write_images(root, *NAMES), text)
    where = [*offered(caplog.text, "where")["where"], "by=me", "by=you"]
    found = labels_by_name(load(root, text, "path,label\ne,z", where=where))
    assert list(found.values()) == ["x", "y", None, None, "z", None]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"where": ["site=north"]}, "no label file has a column 'site' among"),
        ({"split_column": "fold"}, "no label file has a column 'fold' among"),
        ({"where": ["north"]}, "takes COLUMN=VALUE"),
        ({"rename": ["x"]}, "takes OLD=NEW"),
        ({"rename": ["x=a", "x=b"]}, "two names"),
        ({"exclude": ["*"]}, "leaves out every image"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(root, fields, message):
    with pytest.raises(UserError, match=message):
        load(write_images(root, *NAMES), SPLIT, **fields)


def test_a_setting_that_meets_nothing_gets_a_warning(root, caplog):
    fields = {"exclude": ["*.gif"], "rename": ["z=x"], "where": ["part=*", "part=tset"]}
    load(write_images(root, *NAMES), SPLIT, **fields)
    for said in ("'*.gif' matches no file", "has the class(es) ['z']", "has 'tset' in column"):
        assert said in caplog.text


def test_ordinary_files_get_no_warning(root, caplog):
    (write_images(root, *NAMES) / "LICENSE.txt").touch()
    load(root, ",path,label,note\n0,a.png,x,", "path,label,guess,confidence\nb.png,y,x,0.5")
    assert not caplog.text


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("*_mask.png", ["cat/1_mask.png"]),
        ("#recycle", ["#recycle/cat/1.png"]),
        ("cat/", ["cat/1.png", "cat/1_mask.png", "#recycle/cat/1.png"]),
        ("./cat", ["cat/1.png", "cat/1_mask.png"]),
        ("*\\cat\\1.png", ["#recycle/cat/1.png"]),
        ("**/[old]", ["masked/[old]/2.png"]),
        ("mask*.png", []),
    ],
)
def test_patterns(pattern, excluded):
    names = ["cat/1.png", "cat/1_mask.png", "#recycle/cat/1.png", "masked/[old]/2.png"]
    assert list(filter(Exclusions([pattern]).exclude, names)) == excluded


def test_the_row_of_an_excluded_image_is_not_missing_and_labels_no_namesake(root):
    write_images(root, "1.png", "2.png", "3.png", "old/3.png", "masks/1.png")
    text = "path,label\n1,x\n2,y\n/elsewhere/old/3.png,y"
    found = labels_by_name(load(root, text, exclude=["old", "masks"]))
    assert found == {"1.png": "x", "2.png": "y", "3.png": None}


def test_rename_merges_before_labels_can_conflict_and_takes_labels_away(root):
    write_images(root, "train/Cat/1.png", "train/dog/2.png", "train/no_label/3.png")
    write_images(root, "test/Cat/4.png")
    dataset = load(root, "path,label\n1.png,cat.", rename=["Cat=cat", "cat.=cat", "no_label="])
    assert list(labels_by_name(dataset).values()) == ["cat", "dog", None]
    dataset = load(root, rename=["Cat=dog", "dog=cat", "no_label="])
    assert list(labels_by_name(dataset).values()) == ["dog", "cat", None]
    assert labels_by_name(dataset, "test") == {"test/Cat/4.png": "dog"}


def test_a_class_that_is_named_like_a_part_can_be_settled(root):
    write_images(root, "sample/1.png", "pool/2.png")
    assert load(root, rename=["pool=pool"]).class_names == ("pool", "sample")


def test_the_advice_on_conflicting_files_works_for_any_label_file(root, caplog):
    write_images(root, "in/a.png", "in/b.png", "in/c.png")
    texts = "path,label\na,x\nb,y\nc,y", "image_id,class\nc,x"
    assert labels_by_name(load(root, *texts))["in/c.png"] is None
    assert "--config.data.corrections=FILE" in caplog.text
    dataset = load(root, *texts, corrections=str(root.parent / "labels1.csv"))
    assert labels_by_name(dataset)["in/c.png"] == "x"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        *((x, "lists 'cat' and 'sea lion'") for x in ("cat sea lion", "Cat_and_sea-lion")),
        ("cat;heron", "lists 'cat'"),
        ("cat,heron", "lists 'cat'"),
        *((x, "and 'cat' would be two") for x in ("cat.", "ｃａｔ", "(cat)", "cat\0")),
        ("sea_lion", "and 'sea lion' would be two"),
        *((x, "placeholder") for x in ("no_label", "Untagged", "to sort", "Uncategorized")),
        *((x, "starts with a symbol") for x in ("#recycle", "_trash")),
    ],
)
def test_an_odd_class_is_pointed_out_with_a_flag_that_settles_it(name, said):
    labels = [Label(text, "") for text in ("cat", "cat", "sea lion", "sea lion", name)]
    ((_, line),) = odd_classes(labels, meant=())
    assert said in line
    assert offered(line, "rename")["rename"][0].startswith(f"{name}=")
    assert not list(odd_classes(labels, meant=[name]))


def test_ordinary_classes_are_not_odd():
    names = "cat|wild cat|no_tumor|A|A+|A-|1|5|1.5|15|-5|<10|1-2|12|C|C++|猫|tag|notag_x".split("|")
    assert not list(odd_classes([Label(name, "") for name in names], meant=()))


@pytest.mark.parametrize(
    ("one", "other", "labels", "pattern"),
    [
        ("x/{}.jpg", "x/{}_mask.png", "xx", "*_mask.*"),
        ("images/im_{}.jpg", "masks/im_{}-seg_1.png", "xy", "*-seg_1.*"),
        ("x/{}_sat.jpg", "x/{}_mask.png", "xx", "*_mask.*"),
        ("{}_cat.jpg", "{}_dog.jpg", "xy", None),
        ("x/{}.jpg", "x/{}_2.jpg", "xx", None),
    ],
)
def test_files_that_pair_up_by_a_suffix(one, other, labels, pattern):
    names = [name.format(number) for number in range(5) for name in (one, other)]
    found = [offered(line, "exclude")["exclude"] for _, line in companions(names, [*labels] * 5)]
    assert found == ([(pattern,)] if pattern else [])


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("archive/v1/", None),
        ("seg_train/seg_train/", "seg_test/seg_test/"),
        ("archive/train/images/", "archive/test/"),
    ],
)
def test_a_folder_that_only_wraps_another_is_looked_through(root, train, test):
    scored = {f"{test}y/visit/4.png": "y"} if test else {}
    labels = {f"{train}x/1.png": "x", f"{train}y/a/2.png": "y", "unlabeled/3.png": None}
    dataset = load(write_images(root, *labels, *scored))
    assert labels_by_name(dataset) == labels
    assert (labels_by_name(dataset, "test") if test else {}) == scored


def test_a_lone_class_is_no_wrapper_if_it_is_named(root):
    write_images(root, "x/monday/1.png", "x/tuesday/2.png")
    assert load(root, needs_labels=False, classes=["x", "y"]).class_names == ("x",)
