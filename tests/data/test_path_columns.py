"""Which column names the images, and which image a row means."""

import json
import os

import pytest
from photos import labels_by_name, load, write_images

from adsh_prg.data.sources import load_dataset
from adsh_prg.errors import UserError
from adsh_prg.project import project
from adsh_prg.spreadsheet import write_table


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


def given(dataset):
    return {name: label for name, label in labels_by_name(dataset).items() if label}


@pytest.mark.parametrize(
    "text",
    [
        "id,original_filename,label\n0,2.png,x\n1,3.png,y",
        "url,stored_as,label\nhttps://a.org/p/7x.jpg,2.png,x\nhttps://a.org/p/8x.jpg,3.png,y",
        "image,label\nhttps://a.org/s/2.png?key=a/b&v=1,x\nhttps://a.org/s/3.png#top,y",
        "id,label,file\n[t],[t],[t]\n2,x,2.png\n3,y,3.png",
        "path,label,mask\n2.png,x,0.png\n3.png,y,1.png",
        "id,label,width\n2,x,0\n3,y,1",
    ],
)
def test_the_column_that_names_images_in_full_wins(root, text):
    write_images(root, *(f"{number}.png" for number in range(4)))
    assert given(load(root, text)) == {"2.png": "x", "3.png": "y"}


def test_two_columns_that_fit_other_photos_are_named(root, caplog):
    write_images(root, *(f"{number}.png" for number in range(4)))
    text = "id,original_filename,label\n0,2.png,x\n1,3.png,y"
    load(root, text)
    assert (
        "although 'id' fits other images; to use that, give --config.data.path_column=id"
        in caplog.text
    )


@pytest.mark.parametrize(
    "text", ["path,label,mask\na.png,x,0.png\ngone.png,y,1.png", ",id,label\n0,a,x\n1,gone,y"]
)
def test_a_missing_file_does_not_hand_the_labels_to_another_column(root, text):
    with pytest.raises(UserError, match="row 3: 'gone"):
        load(write_images(root, "a.png", "0.png", "1.png"), text)


def test_a_column_of_numbers_is_offered_where_the_named_one_fits_nothing(root, caplog):
    text = "id,url,label\n7,https://a.org/1/large.jpg,x\n8,https://a.org/2/large.jpg,y"
    with pytest.raises(UserError, match="missing from"):
        load(write_images(root, "7.png", "8.png"), text)
    assert "--config.data.path_column=id" in caplog.text


def test_a_folder_column_joins_numbers_only_where_they_need_it(root):
    write_images(root, "x/1.png", "x/2.png", "y/3.png", "y/4.png", "z/4.png")
    assert given(load(root, "id,label\n1,x\n2,y", subfolders="ignored")) == {
        "x/1.png": "x",
        "x/2.png": "y",
    }
    assert given(load(root, "id,site,label\n4,y,a\n4,z,b")) == {"y/4.png": "a", "z/4.png": "b"}


@pytest.mark.parametrize("column", ["", "RelativePath/File"])
def test_a_folder_column_and_a_file_column_name_an_image_together(root, column, caplog):
    write_images(root, "1.png", "north/1.png", "south/1.png", "south/b/1.png")
    text = "File,RelativePath,Species\n1.png,north,x\n1.png,south\\b,y"
    assert given(load(root, text, path_column=column)) == {"north/1.png": "x", "south/b/1.png": "y"}
    assert not caplog.text


def test_rows_of_another_folder_do_not_label_namesakes(root, caplog):
    write_images(root, "1.png", "2.png", "3.png")
    text = "path,label\nD:\\s\\photos\\1.png,x\nD:\\s\\photos\\2.png,y\nD:\\s\\south\\3.png,y"
    assert given(load(root, text)) == {"1.png": "x", "2.png": "y"}
    assert "D:/s/south: 1 row(s), from" in caplog.text


def test_two_folders_that_may_both_be_meant_stop_the_command(root, caplog):
    write_images(root, "1.png", "2.png", "3.png")
    text = "path,label\n/north/1.png,x\n/north/2.png,y\n/south/3.png,y"
    with pytest.raises(UserError, match=r"(?s)/north: 2 row.*data\.meant=folders"):
        load(root, text)
    assert len(given(load(root, text, meant=["folders"]))) == 3
    assert given(load(root, text, where=["path=*north*"])) == {"1.png": "x", "2.png": "y"}
    assert not caplog.text


def test_a_folder_column_that_fits_only_some_rows_stops_the_command(root, caplog):
    write_images(root, "north/1.png", "north/2.png", "north/3.png")
    text = "Folder,File,label\nnorth,1.png,x\nnorth,2.png,y\nsouth,3.png,y"
    with pytest.raises(UserError, match="rows with 'south' in column 'Folder' would label images"):
        load(root, text)
    assert len(given(load(root, text, path_column="File"))) == 3
    caplog.clear()
    assert len(given(load(root, text, where=["Folder=north"]))) == 2
    assert not caplog.text


def test_a_path_may_leave_out_the_folder_that_wraps_the_set(root):
    write_images(root, "v2/a/1.png", "v2/b/1.png")
    assert given(load(root, "path,label\na/1.png,x\nb/1,y")) == {
        "v2/a/1.png": "x",
        "v2/b/1.png": "y",
    }


@pytest.mark.parametrize("header", ["", "id label\n"])
def test_in_a_list_all_that_follows_the_id_is_the_label(root, header):
    write_images(root, "001.png", "002.png", "200.png")
    found = given(load(root, f"{header}001 Alpha 200\n002 B-1\n"))
    assert found == {"001.png": "Alpha 200", "002.png": "B-1"}


def test_words_that_may_be_columns_are_not_joined_without_a_word(root, caplog):
    write_images(root, "a.png", "b.png")
    with pytest.raises(UserError, match="names parts, and all of them would train"):
        load(root, "a x train\nb y test")
    assert load(root, "a x north\nb y south").class_names == ("x north", "y south")
    assert "if those are columns" in caplog.text
    assert load(root, "a x north\nb y south", label_column="2").class_names == ("x", "y")


def test_json_lines_are_a_table(root):
    write_images(root, "one/a.png", "one/b.png", "two/c.png", "two/d.png")
    records = [
        {"file_name": "one/a.png", "label": 7},
        {"label": ["é\u2028x"], "file_name": "one/b.png", "size": {"width": 8}},
        {"file_name": "two/c.png", "label": None},
    ]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    (root / "metadata.jsonl").write_text("\n".join([*lines, ""]), encoding="utf-8")
    assert given(load(root)) == {"one/a.png": "7", "one/b.png": "é\u2028x"}
    for line, message in [
        ("[1]", "line 3 is not one"),
        ('{"file_name": "e", "label": 1}', "row 3"),
    ]:
        (root / "metadata.jsonl").write_text("\n".join([lines[0], "", line]))
        with pytest.raises(UserError, match=message):
            load(root)


def test_a_labelled_video_is_called_one_and_left_out(root, caplog):
    (write_images(root, "a.png", "b.png") / "clip.AVI").touch()
    dataset = load(root, "path,label\nclip.AVI,z\na.png,x\nb.png,y")
    assert dataset.class_names == ("x", "y")
    assert dataset.skipped == {"*.avi": "1 video file(s)"}
    assert "row 2: clip.AVI" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_names_that_are_not_utf_8_are_written_and_read_back(root, suffix):
    names = [os.fsdecode(name) for name in (b"caf\xe9.png", b"caf\xe8.png")]
    try:
        root.mkdir()
        (root / names[0]).touch()
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    for plain, name in zip(("a.png", "b.png"), names, strict=True):
        (write_images(root, plain) / plain).replace(root / name)
    write_table(file := root.with_suffix(suffix), {"path": names, "label": ["x", "y"]})
    assert given(load_dataset(str(root), [str(file)])) == {names[0]: "x", names[1]: "y"}


def test_a_data_frame_keeps_a_name_that_is_not_utf_8():
    assert project._frame({"path": ["caf\udce9.png"]})["path"].tolist() == ["caf\udce9.png"]
