import re

import pytest

from carview.dataset.yolo_labels import Doubt, Label, read_boxes, read_classes
from carview.dataset.yolo_layout import read_layout
from carview.errors import InputError

BOX = Label(1, 0.5, 0.25, 0.2, 0.1)


@pytest.mark.parametrize(
    "data",
    [
        b"1 0.5 0.25 0.2 0.1",
        "1 0.5 0.25 0.2 0.1\r\n".encode("utf-8-sig"),
        "1 0.5 0.25 0.2 0.1\r\n".encode("utf-16"),
        b"\n  1.0\t.5\t2.5e-1  0.2 0.1 \n\n",
        b"1 0.5 0.25 0.2 0.1\n1 0.50 0.25 0.2 0.1\n",
        b"1 0.4 0.2 0.6 0.22 0.55 0.3\n",
    ],
)
def test_a_box_reads_the_same_however_it_was_saved(data):
    assert read_boxes(data, "a.txt", 2)[0] == [BOX]


def test_a_box_is_cut_at_the_edge_and_counted_only_if_well_past_it():
    assert read_boxes(b"0 0.9 0.5 0.21 1.002", "a.txt", 1) == ([Label(0, 0.8975, 0.5, 0.205, 1)], set())
    assert read_boxes(b"0 0.9 0.5 0.6 0.2", "a.txt", 1) == ([Label(0, 0.8, 0.5, 0.4, 0.2)], {Doubt.OVERHANG})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 320 240 50 20", "320 is not between 0 and 1. If it counts pixels"),
        ("2 0.5 0.5 0.1 0.1", "there is no class 2: classes.txt names 2"),
        ("0.5 0.5 0.5 0.1 0.1", "there is no class 0.5"),
        ("0 0.5 0.5 0.1", "the row has 4 columns"),
        ("0 0.5 0.5 0.1 0.1 0.93", "the row has 6 columns. If the sixth is a model's confidence"),
        ("0 nan 0.5 0.1 0.1", "'nan' is not a number"),
        ("car 0.5 0.5 0.1 0.1", "'car' is not a number"),
        ("0 0.5 0.5 0 0.1", "the box has no area"),
        ("0 0.5 0.5 -0.01 -0.01", "the box has no area"),
    ],
)
def test_a_bad_row_is_named_by_file_line_and_cause(row, cause):
    with pytest.raises(InputError, match=re.escape(f"a.txt, line 3: {cause}")):
        read_boxes(f"0 0.5 0.5 0.1 0.1\n\n{row}".encode(), "a.txt", 2)


@pytest.mark.parametrize(
    "text", ["car\nlicence plate", "\ufeffcar \r\n\r\nlicence plate\r\n", "0: car\n1: licence plate"]
)
def test_classes_are_numbered_from_zero(text):
    assert read_classes(text.encode(), "classes.txt") == ["car", "licence plate"]


@pytest.mark.parametrize("text", ["names:\n  0: car\n  1: bus", "nc: 1\ncar", "1 car\n2 bus"])
def test_a_list_that_would_shift_the_classes_is_refused(text):
    with pytest.raises(InputError, match="more than the names"):
        read_classes(text.encode(), "classes.txt")


def test_a_row_that_may_hold_keypoints_is_doubted():
    assert read_boxes(b"0 .5 .5 .2 .2 .4 .4 .6 .4 .6 .6 .4 .6", "a.txt", 1)[1] == {Doubt.POLYGON}


def test_a_label_beside_its_picture_is_not_taken_for_background():
    names = ["classes.txt", "images/a.jpg", "labels/a.txt", "images/b.jpg", "images/b.txt", "c.PNG", "c.txt"]
    assert [problem.partition(":")[0] for problem in read_layout(names, "d").problems] == ["d/images/b.jpg", "d/c.PNG"]


def test_a_class_named_twice_is_refused():
    with pytest.raises(InputError, match="line 3: Car is named twice"):
        read_classes(b"car\nbus\nCar", "classes.txt")


def test_pictures_find_their_labels_in_either_order_of_folders():
    names = ["images/a.b.JPG", "labels/a.b.TXT", "val/images/c.png", "val/labels/c.txt", "images/sky.jpg"]
    layout = read_layout([*names, "labels/classes.txt", "README.txt", "labels/train.cache"], "set")
    assert layout.labels == {names[0]: names[1], names[2]: names[3], names[4]: None}
    assert layout.problems == []


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (
            "classes.txt images/a.jpg images/a.png labels/a.txt",
            "set/images/a.png: it has the same stem as images/a.jpg",
        ),
        ("classes.txt images/a.jpg labels/a.txt labels/b.txt", "set/labels/b.txt: no picture in images/"),
        ("classes.txt images/a.jpg images/b.jpg images/c.jpg labels/a.txt", "set: 2 of 3 pictures have no label file"),
        ("classes.txt a.jpg a.txt", "set/images: it holds no pictures"),
        ("images/a.jpg labels/a.txt", "set/classes.txt is missing"),
    ],
)
def test_files_that_do_not_pair_up_are_refused(names, problem):
    (found,) = read_layout(names.split(), "set").problems
    assert found.startswith(problem)
